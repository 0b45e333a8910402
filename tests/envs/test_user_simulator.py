"""`env.native`, and the guard against a policy that exploits a simulator."""

import pytest

from rlbench.config.compose import compose
from rlbench.runs import guard
from rlbench.runs.folder import RunFolder
from tests.helpers import outcome, train

ALONE = ["env=gym", "env.native=tests.odd:Tip", "eval.episodes=4", "eval.every=1", "model=linear"]
PAIRED = [*ALONE, "env.entry_point=tests.odd:Tipped"]
SLOW = ["algo=openes", "algo.population=16", "algo.learning_rate=0.1", "budget.iterations=6"]


@pytest.mark.parametrize("more", [SLOW, ["algo=td3", "model=mlp", "budget.iterations=1"]])
def test_a_simulator_is_its_own_reference_unless_it_has_one(more):
    assert train(*ALONE, *more).result["backend"] == "native"
    assert train(*PAIRED, *more).result["backend"] == "gymnasium"


def test_a_simulator_takes_wrappers():
    wrapped = train(*ALONE, *SLOW, "env.wrappers=[tests.odd.doubled]")
    assert wrapped.result["backend"] == "gymnasium"


@pytest.mark.parametrize(
    ("flaw", "said"), [(0, "ok: 30 steps agree"), (1, "WARNING: in step 1 of the episode")]
)
def test_check_compares_it_with_its_reference(flaw, said, cli, monkeypatch):
    monkeypatch.setattr("rlbench.runs.preflight.TRIAL_SECONDS", 0)
    assert said in cli("check", *PAIRED, f"env.kwargs.flaw={flaw}")


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ("env.native=tests.odd:Coin", "not a subclass of rlbench.Simulator"),
        ("env.native=rlbench:Simulator", "lacks initial, move, observe"),
        ("env.id=CartPole-v1", "the reference's is"),
        ("env.kwargs.flow=1", "Did you mean 'flaw'"),
    ],
)
def test_a_simulator_that_cannot_work_is_refused(more, named, cli):
    assert named in cli(*ALONE, more, status=2)


def test_the_reference_chooses_the_policy_and_a_disagreement_is_named(cli):
    flawed = [*PAIRED, *SLOW, "env.kwargs.flaw=2", "launcher=local"]
    plain, guarded = train(*flawed), train(*flawed, "eval.reference_episodes=8")
    record = RunFolder(guarded.dir).record()
    assert guarded.result["return_mean"] > plain.result["return_mean"]
    assert record["validation"]["iteration"] == 7 - guard.FINALISTS
    assert "disagree" in record["warnings"][0]

    cli(*flawed, "eval.reference_episodes=8", "budget.iterations=4", "run_dir=split")
    cli("resume", "split", "budget.iterations=6")
    assert outcome("split") == outcome(guarded.dir)


def test_a_faithful_simulator_gets_no_warning():
    record = RunFolder(train(*PAIRED, *SLOW, "eval.reference_episodes=8").dir).record()
    assert record["warnings"] == []
    assert record["validation"]["reference_return"] <= 0


@pytest.mark.parametrize(
    ("settings", "episodes"),
    [("env=lander", 16), ("env=lander env.backend=gymnasium", 0), ("env=pendulum", 0)],
)
def test_the_guard_is_on_for_the_native_box2d_tasks(settings, episodes):
    assert compose(settings.split()).settings.eval.reference_episodes == episodes
