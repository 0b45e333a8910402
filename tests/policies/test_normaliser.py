import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlbench import notices
from rlbench.policies import storage
from rlbench.policies.normaliser import Moments, Normaliser
from rlbench.runs.folder import RunFolder
from tests.helpers import train

ECHO = ["env=gym", "env.entry_point=tests.odd:Echo", "model=linear", "eval.episodes=20"]


def learned(batches):
    moments = Moments.empty(1)
    for rows in batches:
        moments = moments.merged(Normaliser(*moments.arrays().values(), 1).moments_of(rows))
    return moments


def batches(seed, centre, spread):
    rng = np.random.default_rng(seed)
    return (centre + spread * rng.standard_normal((6, 200, 1))).astype(np.float32)


@given(st.integers(0, 99), st.sampled_from([0, 300, -1e4]), st.sampled_from([0.1, 1, 1e3]))
def test_inputs_of_any_scale_are_learned(seed, centre, spread):
    notices.take()
    moments = learned(batches(seed, centre, spread))
    assert abs(moments.mean[0] - centre) < 0.2 * spread
    assert np.sqrt(moments.variance[0]) == pytest.approx(spread, rel=0.2)
    assert notices.take() == []


@given(st.integers(0, 5), st.sampled_from([0, 300]), st.sampled_from([1e6, -1e12, 1e30]))
def test_one_outlier_changes_little_whenever_it_comes(when, centre, outlier):
    rows = batches(0, centre, 1)
    rows[when, 7] = outlier
    moments = learned(rows)
    assert np.sqrt(moments.variance[0]) < (2 if when or not centre else 60)
    assert abs(moments.mean[0] - centre) < (1 if when or not centre else 25)
    assert "kept out" in notices.take()[0]


@pytest.mark.parametrize("glitch", [1e6, 1e200])
def test_evolution_learns_through_outliers_and_warns(glitch):
    cma = ["algo.population=12", "algo.episodes=4", "budget.iterations=30"]
    run = train(*ECHO, *cma, f"env.kwargs.glitch={glitch}")
    assert run.result["return_mean"] > -0.6  # chance is -3
    assert "kept out" in RunFolder(run.dir).record()["warnings"][0]


def test_a_gradient_learner_keeps_its_scale():
    ddpg = ["algo=ddpg", "model=mlp", "algo.normalise=true", "budget.steps=1500"]
    run = train(*ECHO, *ddpg, "env.kwargs.glitch=1e200")
    assert storage.read(run.dir).arrays["input_scale"] == pytest.approx(3**0.5, rel=0.2)
    assert "kept out" in RunFolder(run.dir).record()["warnings"][0]
