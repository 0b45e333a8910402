import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from hypothesis import given
from hypothesis import strategies as st

import rlbench
from rlbench.algos.gradient.inputs import InputLayout
from rlbench.policies import storage
from rlbench.policies.features import Features, scaled
from rlbench.policies.normaliser import CLIP, STRAYS_KEPT, Moments, Normaliser
from rlbench.runs.folder import RunFolder
from rlbench.system import notices
from tests.helpers import train

ECHO = ["env=gym", "env.entry_point=tests.odd:Echo", "model=linear", "eval.episodes=20"]
seeds = st.integers(0, 2**32)


class Gauge(gymnasium.Env):
    """Set a dial to what a gauge reads. Leaving it at 0 scores -1.5."""

    observation_space = Box(-np.inf, np.inf, (1,), np.float64)
    action_space = Box(-1, 1, (1,), np.float32)

    def __init__(self, unit=1.0, origin=0.0):
        self.unit, self.origin = unit, origin

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.levels = list(self.np_random.uniform(-0.75, 0.75, 5))
        return np.array([self.origin + self.unit * self.levels[0]]), {}

    def step(self, action):
        reward = -abs(action[0] - self.levels.pop(0))
        seen = np.array([self.origin + self.unit * self.levels[0]])
        return seen, reward, len(self.levels) == 1, False, {}


def learned(batches):
    moments = Moments.empty(batches[0].shape[1])
    for rows in batches:
        moments = moments.merged(Normaliser(*moments.arrays().values(), 1).moments_of(rows))
    return moments


def inputs_after(space, batches):
    """What a learner's network gets of each batch, once the batches before it have been seen."""
    layout, inputs = InputLayout(space), []
    moments = layout.features.empty()
    for batch in batches:
        scaling, kept = layout.features.scaling(moments), layout.split(batch)
        inputs.append(layout.join(kept, scaling))
        acted_on = scaled(layout.features.flatten(batch), scaling)
        np.testing.assert_allclose(inputs[-1], acted_on, atol=1e-5)
        moments = moments.merged(layout.observe(kept, scaling))
    return np.array(inputs)


def normals(seed, centre, spread):
    rng = np.random.default_rng(seed)
    return (centre + spread * rng.standard_normal((6, 200, 1))).astype(np.float32)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), seeds)
def test_merged_moments_are_those_of_all_the_data(counts, seed):
    data = 1e4 + np.random.default_rng(seed).normal(size=(sum(counts), 3))
    merged = Moments.empty(3)
    for part in np.split(data, np.cumsum(counts)[:-1]):
        merged = merged.merged(Moments.of(part))
    expected = [data.mean(0), data.var(0)]
    np.testing.assert_allclose([merged.mean, merged.variance], expected, atol=1e-8)


def test_invalid_lanes_are_left_out():
    normaliser = Normaliser(np.float32([1]), np.float32([2]), lanes=3)
    normaliser.gather(np.float32([[2], [99], [3]]), np.arange(3))
    normaliser.gather(np.float32([[14]]), np.arange(1))
    assert normaliser.seen(np.array([2, 1, 1]), np.array([True, False, False]))[:3] == (2, 8, 36)


@given(seeds, st.integers(-30, 30), st.sampled_from([0, 1, -1e4, 1e9]), st.sampled_from([1, -1]))
def test_an_affine_change_leaves_the_inputs_alone(seed, exponent, origin, sign):
    rng = np.random.default_rng(seed)
    size = (4, int(rng.choice([40, 2 * STRAYS_KEPT])))
    dense = rng.normal(size=size)
    sparse = rng.uniform(1, 2, size) * (rng.random(size) < 0.05)
    late = rng.normal(size=size) * [[0], [0], [1], [1]]
    spiked = np.where(rng.random(size) < 0.01, 1e6, dense)
    data = np.stack([dense, sparse, late, spiked, np.ones(size)], axis=2)
    space, unit = Box(-np.inf, np.inf, (5,), np.float64), sign * 10.0**exponent
    plain = inputs_after(space, data)
    np.testing.assert_allclose(sign * inputs_after(space, unit * (data + origin)), plain, atol=1e-4)
    assert not plain[0].any()  # Nothing is known yet.
    assert plain[3, :, [0, 2]].std() > 0.5
    assert not plain[:, :, 4].any()


@given(st.integers(0, 99), st.sampled_from([0, 300, -1e4]), st.sampled_from([0.1, 1, 1e3]))
def test_inputs_of_any_scale_are_learned(seed, centre, spread):
    notices.take()
    moments = learned(normals(seed, centre, spread))
    assert abs(moments.mean[0] - centre) < 0.2 * spread
    assert moments.deviation()[0] == pytest.approx(spread, rel=0.2)
    assert notices.take() == []


@pytest.mark.parametrize("share", [0.3, 0.03, 0.002])
@pytest.mark.parametrize("rest", [0, 1e6])
def test_the_rare_values_of_a_sparse_feature_stay_apart(share, rest):
    rng = np.random.default_rng(0)
    sizes = rng.uniform(6e4, 15e4, (100, 200, 1)) * rng.choice([-1, 1], (100, 200, 1))
    notices.take()
    moments = learned(rest + sizes * (rng.random(sizes.shape) < share))
    small, large = scaled(rest + np.array([[6e4], [15e4]]), moments.arrays())[:, 0]
    assert small + 1 < large < CLIP
    assert notices.take() == []


def test_a_feature_that_moves_far_and_stays_is_followed():
    moments = learned(np.concatenate([normals(0, 0, 1e-6), normals(1, 5e4, 1e4)]))
    assert moments.mean[0] == pytest.approx(2.5e4, rel=0.05)


@given(
    st.integers(0, 5),
    st.sampled_from([0, 7, slice(None, None, 20)]),
    st.sampled_from([0, 300]),
    st.sampled_from([-999, 1e6, -1e12, 1e30]),
)
def test_huge_outliers_change_little_whenever_they_come(when, where, centre, outlier):
    rows = normals(0, centre, 1)
    rows[when, where] = outlier
    notices.take()
    moments = learned(rows)
    assert moments.deviation()[0] == pytest.approx(1, abs=0.1)
    assert moments.mean[0] == pytest.approx(centre, abs=0.1)
    assert ("kept out" in "".join(notices.take())) == (outlier != -999)


def test_a_small_grid_of_bytes_counts_as_its_floats_and_stays_stored_as_bytes():
    grids = np.random.default_rng(0).integers(11, size=(3, 50, 7, 7, 3), dtype=np.uint8)
    as_bytes, as_floats = (Box(0, 255, (7, 7, 3), dtype) for dtype in (np.uint8, np.float32))
    expected = inputs_after(as_floats, np.float32(grids))
    np.testing.assert_allclose(inputs_after(as_bytes, grids), expected, atol=1e-5)
    assert InputLayout(as_bytes).split(grids[0]).pixels.dtype == np.uint8


@pytest.mark.parametrize("shape", [(12, 12, 3), (4, 12, 12)])
@pytest.mark.parametrize(("low", "high"), [(0, 255), (0, 10), (200, 201)])
@pytest.mark.parametrize("bright_share", [0.1, 0.9])
def test_a_picture_is_stretched_to_its_range_with_its_background_at_0(
    shape, low, high, bright_share
):
    bright = np.random.default_rng(0).random((2, 20, *shape)) < bright_share
    pixels = np.where(bright, high, low).astype(np.uint8)
    space = Dict(camera=Box(0, 255, shape, np.uint8), gear=Discrete(2))
    inputs = inputs_after(space, [{"camera": own, "gear": np.arange(20) % 2} for own in pixels])[1]
    expected = bright[1].reshape(20, -1) - round(bright_share)
    np.testing.assert_allclose(inputs[:, :-2], expected, atol=1e-4)
    np.testing.assert_allclose(abs(inputs[:, -2:]), 1)
    assert Features(space).size == 5


@pytest.mark.parametrize(
    "settings",
    [
        {"algo": {"name": "cma", "population": 8, "episodes": 2}, "budget": {"iterations": 20}},
        {"algo": {"name": "ppo", "steps": 200, "learning_rate": 0.003}, "budget": {"steps": 3000}},
        {
            "algo": {"name": "td3", "warmup_steps": 200, "updates_per_step": 1},
            "budget": {"steps": 1200},
        },
    ],
    ids=lambda settings: settings["algo"]["name"],
)
def test_each_kind_of_family_learns_from_a_small_change_in_a_vast_number(settings):
    env = {"name": "gym", "entry_point": Gauge, "kwargs": {"unit": 1e-7, "origin": 100.0}}
    model = "linear" if settings["algo"]["name"] == "cma" else {"name": "mlp", "hidden": [16]}
    run = rlbench.train(env=env, model=model, eval={"episodes": 20}, launcher="local", **settings)
    assert run.result["return_mean"] > -0.6
    assert not RunFolder(run.dir).record().get("warnings")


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
