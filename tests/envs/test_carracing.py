"""The native CarRacing against Gymnasium's, on the same tracks and actions."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.fidelity.carracing import LANE, follow_road, side_by_side
from rlbench.envs.batch import View
from rlbench.envs.factory import build_env
from rlbench.envs.native.carracing import state
from rlbench.envs.native.carracing.env import CarRacing
from rlbench.envs.native.carracing.raster import coverage
from rlbench.envs.native.carracing.track import make_track
from rlbench.policies.world_model.frames import reduce_frames
from tests.helpers import env_of


@pytest.mark.parametrize("seed", [0, 1, 2, 7, 2**31 - 1])
def test_tracks_and_kerbs_are_gymnasiums(seed):
    env = gymnasium.make("CarRacing-v3").unwrapped
    env.reset(seed=seed)
    tiles = make_track(seed)
    ours = np.stack([tiles["heading"], tiles["x"], tiles["y"]], axis=1)
    np.testing.assert_allclose(ours, np.array(env.track)[:, 1:], atol=1e-8)
    kerbs = np.array([corners for corners, colour in env.road_poly if colour[0] == 255])
    np.testing.assert_allclose(tiles["kerb"][tiles["has_kerb"]].mean(1), kerbs.mean(1), atol=1e-3)


@pytest.mark.parametrize("seed", [0, 1])
def test_path_rewards_and_pixels_follow_gymnasium(seed):
    gaps = side_by_side(seed, steps=150)
    assert gaps["distance"] < 1.0
    assert gaps["return"] < 4.0  # one tile
    assert gaps["pixels"] < 1.5


def test_a_lap_ends_the_episode_and_pays_1000_less_the_time():
    env, total = CarRacing(), 0.0
    env.offer_view(View(16, grey=True))
    env.max_steps = 3000
    env.reset(np.array([3]))
    while True:
        car = env.states()[0]
        speed = np.hypot(car[state.VX], car[state.VY])
        action = follow_road(3, car[state.X], car[state.Y], car[state.HEADING], speed, 35)
        step = env.step(action[None], LANE)
        total += step.rewards[0]
        if step.terminated[0] or step.truncated[0]:
            break
    assert step.terminated[0]
    assert total == pytest.approx(1000 - 0.1 * env.steps)


def test_leaving_the_field_costs_100():
    env = CarRacing()
    env.reset(np.array([0]))
    while not (step := env.step(np.float32([[0, 0.3, 0]]), LANE)).terminated[0]:
        assert not step.truncated[0]
    assert step.rewards[0] == -100


@pytest.mark.parametrize("size", [24, 64, 128])
def test_other_sizes_are_resized_from_a_full_frame_as_gymnasiums_are(size):
    full, offered = CarRacing(), CarRacing()
    offered.offer_view(View(size, grey=True, every=2))
    np.testing.assert_array_equal(offered.reset(LANE), full.reset(LANE))
    assert offered.step(np.zeros((1, 3), np.float32), LANE).observations.size == 0


@pytest.mark.parametrize("view", [View(32, grey=True), View(48, grey=False)])
def test_a_frame_drawn_small_matches_a_resized_one(view):
    full, small, lanes = CarRacing(), CarRacing(), np.arange(4)
    small.offer_view(view)
    full.reset(lanes), small.reset(lanes)
    actions = np.tile(np.float32([0.1, 0.4, 0]), (4, 1))
    for _ in range(120):
        resized = reduce_frames(full.step(actions, lanes).observations, view).astype(int)
        drawn = small.step(actions, lanes).observations
        assert abs(drawn - resized).mean() < (
            1.5 if full.steps > 20 else 5
        )  # zoomed out, it aliases


def test_a_lane_does_not_depend_on_the_others():
    together, alone = CarRacing(), CarRacing()
    together.reset(np.array([5, 6, 5])), alone.reset(np.array([6]))
    actions = np.random.default_rng(0).uniform((-1, 0, 0), (1, 1, 0.1), (80, 3, 3)).astype("f4")
    for time, action in enumerate(actions):
        lanes = np.arange(time // 40, 3)
        many, one = together.step(action[lanes], lanes), alone.step(action[1:2], LANE)
        np.testing.assert_array_equal(many.observations[-2], one.observations[0])
        assert many.rewards[-2] == one.rewards[0]


def test_a_nan_action_ends_its_lane():
    env = CarRacing()
    env.reset(np.array([0]))
    step = env.step(np.float32([[np.nan, 0, 0]]), LANE)
    assert step.terminated[0]
    assert np.isnan(step.rewards[0])


def test_restarted_and_restored_lanes_keep_their_tracks():
    env, lanes = CarRacing(), np.arange(3)
    env.offer_view(View(16, grey=True))
    env.reset(np.array([4, 4, 5]))
    for seed in range(10, 20):
        env.restart(lanes[1:2], np.array([seed]))
    assert env.states()[:, state.TRACK].max() <= 3  # Rows are used again.
    others = CarRacing(), CarRacing()
    for other in others:
        other.offer_view(env.view)
    others[0].restore(env.snapshot())
    others[1].reset(np.array([4, 19, 5]))
    np.testing.assert_equal(others[0].snapshot(), others[1].snapshot())
    gas = np.tile(np.float32([0, 1, 0]), (3, 1))
    for _ in range(60):
        step = env.step(gas, lanes)
        for other in others:
            np.testing.assert_equal(other.step(gas, lanes), step)


@given(st.lists(st.tuples(st.floats(-6, 38), st.floats(-6, 14)), min_size=3, max_size=3))
def test_coverage_of_any_triangle_matches_sampling(corners):
    """The 8x8 pixels that are compared lie across the border of two strips."""
    sides = list(zip(corners, np.roll(corners, -1, 0), strict=True))
    y, x = (np.mgrid[:400, 600:1000] + 0.5) / 50
    turns = [(b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]) for a, b in sides]
    inside = (np.min(turns, axis=0) > 0) | (np.max(turns, axis=0) < 0)
    sampled = inside.reshape(8, 50, 8, 50).mean(axis=(1, 3))
    np.testing.assert_allclose(abs(coverage(np.array(corners), 32)[:8, 12:20]), sampled, atol=0.04)


def test_leaving_unseen_frames_undrawn_changes_nothing_in_gymnasium():
    env = build_env(env_of("env=carracing", "env.backend=gymnasium"), View(32, grey=True, every=3))
    plain, rng = gymnasium.make("CarRacing-v3"), np.random.default_rng(0)
    seen = plain.reset(seed=5)[0]
    np.testing.assert_array_equal(env.reset(np.array([5]))[0], seen)
    for number in range(1, 100):
        action = rng.uniform((-0.6, 0.5, 0), (1, 1, 0.1)).astype("f4")  # it skids, and leaves marks
        frame, reward, *_ = plain.step(action)
        step, seen = env.step(action[None], LANE), seen if number % 3 else frame
        assert step.rewards[0] == reward
        np.testing.assert_array_equal(step.observations[0], seen)
    assert tuple(env.envs[0].unwrapped.car.hull.position) == tuple(
        plain.unwrapped.car.hull.position
    )
