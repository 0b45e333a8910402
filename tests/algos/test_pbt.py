import copy
import dataclasses

import numpy as np
import pandas as pd
import pytest

from rlbench.algos.assembly import build_algorithm
from rlbench.algos.off_policy.driver import OffPolicy
from rlbench.algos.pbt.schedule import ancestors
from rlbench.algos.pbt.settings import Range, tunable
from rlbench.algos.pbt.truncation import explore, is_ahead, perturb
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.launchers import local
from rlbench.launchers.launcher import Launcher
from rlbench.runs.folder import RunFolder
from tests.helpers import BRIEF, build, outcome, train
from tests.tasks import side
from tests.tiny import CASES

SIGNAL = [
    "algo=commdqn",
    "env=signal",
    "algo.updates=4",
    "pbt=truncation",
    "pbt.members=5",
    "pbt.iterations=1",
    *BRIEF,
]


def test_the_worst_member_copies_the_best_and_perturbs():
    population = build(
        *SIGNAL,
        "pbt.margin=0",
        "pbt.resample=0",
        "pbt.tune.delivery={low:0.1,high:1.0,step:additive}",
        "pbt.tune.batch_size={low:4,high:64}",
    )
    before = [dict(values) for values in population.values]
    assert sorted(v["learning_rate"] for v in before) == pytest.approx(
        [1e-5, 1e-4, 1e-3, 1e-2, 1e-1]
    )
    row = population.step()
    scores = [row[f"pbt/{member}/score"] for member in range(5)]
    [(loser, winner)] = [
        (m, row[f"pbt/{m}/copies"]) for m in range(5) if row[f"pbt/{m}/copies"] is not None
    ]
    assert (scores[loser], scores[winner]) == (min(scores), max(scores))
    assert population.states[loser] is population.states[winner]
    rates = np.clip(before[winner]["learning_rate"] * np.array([0.8, 1.2]), 1e-5, 0.1)
    assert np.isclose(population.values[loser]["learning_rate"], rates).any()
    assert row["steps"] == 5 * 16 * 2


def test_a_changed_learning_rate_takes_effect_on_a_restored_learner():
    team = ["algo=commdqn", "env=signal", "algo.optimiser=rmsprop"]
    first = build(*team)
    first.step()
    second = build(*team, "algo.learning_rate=0.5")
    second.restore(first.state())
    assert second.learner.optimiser.param_groups[0]["lr"] == 0.5


@pytest.mark.parametrize("step", ["factor", "lognormal", "additive"])
def test_perturbing_goes_both_ways_within_bounds(step):
    rng = np.random.default_rng(0)
    values = [perturb(1.0, Range(0.9, 1.1, step, 0.5), rng) for _ in range(50)]
    assert (min(values), max(values)) == (0.9, 1.1)


def test_a_team_population_resumes_exactly_on_another_launcher_and_is_plotted(cli):
    whole = train(*SIGNAL, "budget.iterations=4")
    train(*SIGNAL, "budget.iterations=2", "run_dir=run")
    cli("resume", "run", "budget.iterations=4", "launcher=multiprocess")
    assert outcome("run") == outcome(whole.dir)
    assert (whole.dir / "pbt.png").exists()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("pbt.tune.gama={low:0.5,high:0.9}", "Did you mean 'gamma'"),
        ("pbt.tune.gamma={low:0.5,high:2}", "the bounds reach too far"),
        ("pbt.tune.message_size={low:1,high:9}", "cannot be tuned"),
        ("pbt.tune.dru_growth={low:1,high:9}", "cannot be 9.0. algo.dru_growth: there is no DRU"),
        ("pbt.tune.learning_rate.low=0", "must be above 0"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(InputError, match=message):
        build(*SIGNAL, overrides)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("pbt.tune.temperature={low:0.1,high:1}", "only where a learned temperature starts"),
        ("pbt.tune.warmup_steps={low:1,high:9}", "only a member's start reads it"),
        ("pbt.tune.per_alpha={low:0.1,high:1}", "no effect here, since algo.per is false"),
    ],
)
def test_a_key_that_a_member_would_not_heed_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        build(*side("sac"), "pbt=truncation", overrides)


TD3_OF_ONE_STEP = ["algo.n_step=1", "algo.updates_per_step=1", "algo.per=true"]


@pytest.mark.parametrize(
    ("algo", "changes"),
    [
        ("sac", []),
        ("sac", ["algo.learn_temperature=false"]),
        ("xqc", ["algo.per=true", "algo.averaged_updates=2", "algo.decay_updates=100"]),
        ("td3", [*TD3_OF_ONE_STEP, "algo.noise=ou", "algo.value_min=0.4", "algo.value_max=1"]),
        ("dqn", ["algo.huber_delta=0.1", "algo.epsilon_end=0.9", "algo.epsilon_steps=90"]),
    ],
)
def test_every_tunable_key_changes_what_a_restored_member_learns(algo, changes):
    job = compose([*side(algo), "model.hidden=[8]", "algo.lag=0", "launcher=local", *changes])
    settings, context = job.settings.algo, job.build(Launcher(local.pool(), ".")).context

    def continued(state, **values):
        member = build_algorithm(context, dataclasses.replace(settings, **values))
        if state:
            member.restore(copy.deepcopy(state))
        else:  # The cost of saturation needs some.
            member.learner.learner.networks.adams[0].weights[-1] = 2.5
        member.step()
        return member.state()

    start = continued(None)
    unchanged = continued(start)["trainer"]["learner"]["vector"]
    idle = OffPolicy.idle_keys(job.setup, settings)
    keys = {key: value for key, value in tunable(settings).items() if f"algo.{key}" not in idle}
    assert len(keys) > 6
    for key, value in keys.items():
        other = value // 3 + 3 if isinstance(value, int) else 0.5 * value or 0.3
        found = continued(start, **{key: other})["trainer"]["learner"]["vector"]
        assert not np.array_equal(found, unchanged), key


def test_members_that_cannot_be_told_apart_are_left_alone():
    returns = np.random.default_rng(0).normal(0, 100, 20)
    assert is_ahead(returns + 1, returns, 2.0)  # Luck that both share does not hide a lead.
    assert not is_ahead(returns[::-1] + 1, returns, 2.0)
    assert not is_ahead(returns, returns, 2.0)
    assert is_ahead(returns, returns * np.nan, 2.0)
    row = build(*SIGNAL, "pbt.margin=100").step()
    assert all(row[f"pbt/{member}/copies"] is None for member in range(5))


def test_a_share_of_changes_is_drawn_afresh():
    rng = np.random.default_rng(0)
    values = np.array([explore(1.0, Range(1e-4, 1e4), 0.25, rng) for _ in range(2000)])
    afresh = values[~np.isin(values, [0.8, 1.2])]
    assert len(afresh) == pytest.approx(500, abs=60)
    assert (afresh < 1).mean() == pytest.approx(0.5, abs=0.07)


def test_the_winner_is_traced_through_its_copies():
    rows = [{"pbt/best": 1, "pbt/0/copies": c, "pbt/1/copies": None} for c in (None, 1, None)]
    assert ancestors([*rows, {"pbt/best": 0}]) == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("name", "tuned"),
    [
        *((name, ["learning_rate"]) for name in ("ppo", "commppo", "openes")),
        *((name, []) for name in ("cma", "neat", "es")),
        *(("ga", ["sigma"]), ("pgpe", ["max_speed"])),
    ],
)
def test_it_wraps_any_algorithm_resumes_exactly_and_leaves_the_winners_schedule(name, tuned, cli):
    settings = [*CASES[name], "pbt=truncation", "pbt.members=3", "pbt.iterations=1", "pbt.margin=0"]
    settings += ["pbt.episodes=4", "eval.every=1"]
    whole = train(*settings, "budget.iterations=3")
    train(*settings, "budget.iterations=1", "run_dir=run")
    cli("resume", "run", "budget.iterations=3")
    assert outcome("run") == outcome(whole.dir)
    schedule, best = (
        pd.read_csv(whole.dir / "schedule.csv"),
        RunFolder(whole.dir).record()["validation"],
    )
    assert list(schedule) == ["round", "member", "score", *tuned]
    assert len(schedule) == best["iteration"]
    assert schedule.score.iloc[-1] == pytest.approx(best["return_mean"])
