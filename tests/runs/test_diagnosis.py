"""Each diagnosis on a run that is made to fail in its way, and none on healthy runs."""

import math
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlbench
from rlbench.runs.diagnosis import diagnose
from rlbench.runs.folder import RunFolder
from rlbench.runs.history import History
from rlbench.system.plain import flatten
from tests.helpers import ROOT, train

SMALL = ["env=gym", "model=linear", "eval.episodes=2", "eval.every=2", "budget.iterations=20"]
SEARCH = [*SMALL, "algo=openes", "algo.population=8"]
PPO = [*SMALL, "algo=ppo", "algo.actors=1", "algo.steps=128", "algo.critic_hidden=[16]"]
REPLAY = [*SMALL, "algo.actors=1", "algo.steps=32", "algo.warmup_steps=64", "algo.batch_size=16"]
REPLAY += ["algo.critic_hidden=[16]", "algo.updates_per_step=3", "algo.gamma=0.99", "algo.drift=0"]
FROZEN = ["algo.learning_rate=1e-9", "algo.learning_rate_floor=1e-9", "algo.normalise=false"]
HASTY = [*PPO, "env.entry_point=ailing:Levers", "algo.learning_rate=0.3"]


def task(kind):
    return ["env.entry_point=ailing:Ailing", f"env.kwargs.kind={kind}"]


FAILURES = {
    "No reward seen": ([*SEARCH, *task("barren")], "returned -4", "algo.sigma"),
    "No gain over the untrained policy": (
        [*SEARCH, *task("copying"), *FROZEN],
        "with no training",
        "algo.learning_rate (it is 1e-09)",
    ),
    "A search lost in noise": ([*SEARCH, *task("lottery")], "is luck", "algo.episodes (it is 4)"),
    "A fall from the best validation": (
        [*SEARCH, *task("debt"), "env.shaping.max_steps=1", "algo.learning_rate=0.06"],
        "Validation reached 0.09",
        "algo.learning_rate",
    ),
    "Misled by shaping": (
        [*SEARCH, *task("debt"), "env.shaping.max_steps=1", "algo.learning_rate=1"],
        "Only training has env.shaping.max_steps=1",
        "shaping",
    ),
    "Values far from returns": (
        [*REPLAY, "algo=sac", *task("rich"), "algo.scale_rewards=false"],
        "The critic values",
        "algo.scale_rewards=true",
    ),
    "Entropy gone": (
        [*HASTY, "env.kwargs.jackpot=8"],
        "stay at 4, though an episode reached 8",
        "algo.entropy_weight (it is 0.03)",
    ),
    "Actions stuck at their bounds": (
        [*REPLAY, "algo=ddpg", *task("copying"), "algo.learning_rate=30", "algo.saturation_cost=0"],
        "of the actions lie at a bound",
        "algo.saturation_cost",
    ),
}


@pytest.fixture(autouse=True)
def ailing(monkeypatch):
    shutil.copy(ROOT / "tests/ailing.py", ".")
    monkeypatch.setattr("rlbench.media.pictures.draw", lambda *_: None)


def diagnoses(run):
    return {found["title"]: found for found in RunFolder(run).record()["diagnoses"]}


def ever_diagnosed(run):
    """Return the diagnoses that the run would have got, had it ended after any iteration."""
    folder = RunFolder(run)
    known = folder.record(), dict(flatten(folder.config())), folder.policy_file
    rows = folder.metrics()
    return [str(d) for n in range(len(rows) + 1) for d in diagnose(History(rows[:n], *known))]


@pytest.mark.parametrize("title", FAILURES)
def test_a_failure_is_named_with_its_evidence_and_a_key(title):
    overrides, evidence, key = FAILURES[title]
    run = train(*overrides)
    found = diagnoses(run)[title]
    assert evidence in found["evidence"]
    assert key in found["advice"]
    settings = dict(flatten(RunFolder(run).config()))
    assert set(re.findall(r"(?:algo|env)\.\w+", found["advice"])) <= settings.keys()


def test_shaping_is_not_blamed_if_the_run_is_no_worse_for_it():
    shaped = [*SEARCH, "env.shaping.max_steps=1"]
    assert "Misled by shaping" not in diagnoses(train(*shaped, *task("copying"), *FROZEN))
    assert ever_diagnosed(train(*shaped, *task("copying"))) == []


@pytest.mark.parametrize("doublings", ["[4,8]", "[4,800]"])
def test_episodes_that_grow_do_not_hide_a_missing_reward(doublings):
    growing = ["env.max_steps=4", f"algo.double_steps_at={doublings}"]
    found = diagnoses(train(*SEARCH, *task("barren"), *growing))
    assert "returned -4" in found["No reward seen"]["evidence"]


def test_episodes_that_grow_are_no_gain():
    growing = ["env.max_steps=4", "algo.double_steps_at=[8,12]"]
    found = diagnoses(train(*SEARCH, *task("salaried"), *FROZEN, *growing))
    assert list(found) == ["No gain over the untrained policy"]


def test_a_search_is_not_judged_for_its_gain_while_its_episodes_are_short():
    growing = ["env.max_steps=4", "algo.double_steps_at=[8,800]"]
    assert ever_diagnosed(train(*SEARCH, *task("salaried"), *FROZEN, *growing)) == []


def test_neat_is_judged_without_an_untrained_policy():
    neat = [word for word in SMALL if word != "model=linear"] + ["algo=neat", "algo.population=16"]
    assert list(diagnoses(train(*neat, *task("lottery")))) == ["A search lost in noise"]
    assert ever_diagnosed(train(*neat, *task("copying"))) == []


@pytest.mark.parametrize(
    "overrides",
    [[*SEARCH, *task("copying")], [*PPO, *task("copying")], [*HASTY, "env.kwargs.jackpot=0"]],
    ids=["evolution", "ppo", "solved without entropy"],
)
def test_a_run_that_learns_gets_none(overrides):
    assert ever_diagnosed(train(*overrides)) == []


def test_it_shows_wherever_a_run_ends(cli, capsys):
    barren = [*SEARCH, *task("barren"), "launcher=local", "budget.iterations=5"]
    line = "Diagnosis: No reward seen. Every episode in 640 steps returned -4"
    assert line in cli(*barren)
    assert line in cli("-m", *barren, "seed=1")
    assert "No reward seen" in cli("status")
    rlbench.train(*barren, "seed=2")
    assert line in capsys.readouterr().out

    def fail_at_the_end(row):
        return 1 / (5 - row["iteration"])

    with pytest.raises(ZeroDivisionError):
        rlbench.train(*barren, "budget.iterations=9", callback=fail_at_the_end)
    assert line in capsys.readouterr().out


NAMES = ["eval/return_mean", "eval/return_std", "train/entropy", "train/fitness_noise"]
NAMES += [f"train/return_{name}" for name in ("min", "mean", "max")]
NAMES += ["train/predicted_return", "train/realised_return", "train/episodes"]
VALUES = st.sampled_from([0, 1, -5.5, 1e308, -1e308, None, math.nan, "text", [1, 2]])
ROW = st.fixed_dictionaries({}, optional=dict.fromkeys(NAMES, VALUES))


@given(st.lists(ROW, min_size=1, max_size=3), st.booleans())
def test_whatever_an_algorithm_logs_breaks_no_diagnosis(cycle, takes_steps):
    rows = [row | {"steps": step * takes_steps} for step, row in enumerate(cycle * 16)]
    history = History(rows, {}, {"eval.validation_episodes": 1}, Path("none"))
    assert not [found for found in diagnose(history) if "nan" in str(found).split()]


def presets(names, env, budget):
    return [f"algo={name} env={env} budget.{budget}" for name in names.split()]


HEALTHY = [
    *presets("cma openes neat", "pendulum", "iterations=60"),
    *presets("ddpg d4pg td3 sac", "pendulum", "steps=8000"),
    *presets("ppo", "pendulum", "steps=80000"),
    *presets("cma openes neat ppo", "cartpole", "iterations=20"),
    *presets("dqn", "cartpole", "steps=20000"),
    *presets("cma openes neat ga pgpe", "lander", "iterations=30"),
    *presets("cma openes neat", "lander_discrete", "iterations=30"),
    *presets("mapelites", "lander_discrete", "iterations=75"),
    *presets("ddpg d4pg td3 sac ppo", "lander", "steps=130000"),
    *presets("dqn ppo", "lander_discrete", "steps=130000"),
    "algo=ppo env=gym env.entry_point=rlbench.envs.bakery:Bakery budget.steps=130000",
]


@pytest.mark.slow
@pytest.mark.parametrize("settings", HEALTHY)
def test_a_short_run_of_a_preset_gets_none(settings):
    brief = ["eval.final=validation", "eval.episodes=2", "eval.reference_episodes=0"]
    assert ever_diagnosed(train(*settings.split(), *brief)) == []
