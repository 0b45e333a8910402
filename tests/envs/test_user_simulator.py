"""`env.native`, and the guard against a policy that exploits a simulator."""

import numpy as np
import pytest

from rlbench.config.compose import compose
from rlbench.envs.factory import build_env
from rlbench.runs import guard
from rlbench.runs.folder import RunFolder
from tests import odd
from tests.helpers import env_of, outcome, train

ALONE = ["env=gym", "env.native=tests.odd:Tip", "eval.episodes=4", "eval.every=1", "model=linear"]
PAIRED = [*ALONE, "env.entry_point=tests.odd:Tipped"]
SLOW = ["algo=openes", "algo.population=16", "algo.learning_rate=0.1", "budget.iterations=6"]


@pytest.mark.parametrize("more", [SLOW, ["algo=td3", "model=mlp", "budget.iterations=1"]])
def test_a_simulator_is_its_own_reference_unless_it_has_one(more):
    assert train(*ALONE, *more).result["backend"] == "native"
    assert train(*PAIRED, *more).result["backend"] == "gymnasium"


def test_noise_is_what_the_reference_draws_from_the_same_seed():
    batch = build_env(env_of("env=gym", "env.native=tests.odd:Drift"))
    lanes, references = np.arange(3), [odd.Drifting() for _ in range(3)]
    first = [env.reset(seed=seed)[0] for env, seed in zip(references, (5, 6, 5), strict=True)]
    np.testing.assert_equal(batch.reset(np.array([5, 6, 5])), first)
    for time, actions in enumerate(np.random.default_rng(0).random((14, 3, 1), np.float32)):
        if time == 3:
            assert batch.restart(lanes[2:], np.array([8])) == references[2].reset(seed=8)[0]
        expected = [env.step(own)[1] for env, own in zip(references, actions, strict=True)]
        step = batch.step(actions, lanes)
        np.testing.assert_allclose(step.rewards, expected, rtol=1e-12)
        assert not step.truncated.any()


@pytest.mark.parametrize(("name", "size"), [("Tip", 2), ("Drift", 0)])
def test_noise_size_must_agree_with_move(name, size, cli, monkeypatch):
    monkeypatch.setattr(getattr(odd, name), "noise_size", size)
    assert f"has noise_size={size}" in cli("env=gym", f"env.native=tests.odd:{name}", status=2)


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
