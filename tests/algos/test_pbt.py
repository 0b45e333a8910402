import numpy as np
import pytest

from rlbench.algos.pbt.settings import Range
from rlbench.algos.pbt.truncation import perturb
from rlbench.errors import InputError
from tests.helpers import BRIEF, build, outcome, train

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
    first = build("algo=commdqn", "env=signal")
    first.step()
    second = build("algo=commdqn", "env=signal", "algo.learning_rate=0.5")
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
        ("pbt.tune.learning_rate.low=0", "must be above 0"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(InputError, match=message):
        build(*SIGNAL, overrides)
