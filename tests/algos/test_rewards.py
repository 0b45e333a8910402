import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlbench.algos.gradient.rewards import LARGEST_RETURN, RewardScale


def observed(rewards, lengths, terminates, gamma=0.9, cut=None):
    """A scale that has seen these episodes in one lane, and their rewards in its units."""
    age = np.concatenate([np.arange(length) for length in lengths])
    ended = np.append(age[1:] == 0, True)
    columns = rewards, ended & terminates, ended, np.zeros(len(age), int), age
    scale = RewardScale(gamma)
    for rows in np.split(np.arange(len(age)), [cut] if cut else []):
        scale.observe(*(column[rows] for column in columns))
    return scale, scale.rewards(rewards, ended & terminates)


@given(
    st.integers(0, 99), st.sampled_from([1e-6, 1e5]), st.sampled_from([0, 1e3, -1e6]), st.booleans()
)
def test_units_and_offset_do_not_matter_with_one_length(seed, factor, offset, terminates):
    rewards = np.random.default_rng(seed).normal(size=30)
    _, plain = observed(rewards, [10] * 3, terminates, cut=14)
    _, changed = observed(factor * (rewards + offset), [10] * 3, terminates, cut=14)
    np.testing.assert_allclose(changed, plain, atol=1e-5)


@given(st.integers(0, 99), st.sampled_from([0.5, 0.99, 1.0]))
def test_episodes_of_several_lengths_keep_their_returns_but_for_one_shift(seed, gamma):
    lengths, rewards = [3, 9, 5], 7 + np.random.default_rng(seed).normal(size=17)
    scale, scaled = observed(rewards, lengths, terminates=True, gamma=gamma)
    for rows in np.split(np.arange(17), np.cumsum(lengths)[:-1]):
        discounts = gamma ** np.arange(len(rows))
        value = scale.raw_values(scaled[rows] @ discounts)
        assert value == pytest.approx(rewards[rows] @ discounts, rel=1e-4)


def test_a_rare_reward_stays_small():
    rewards = np.zeros(10_000)
    rewards[-1] = 1e9
    _, scaled = observed(rewards, [100] * 100, terminates=False)
    assert scaled.max() == pytest.approx(LARGEST_RETURN, rel=0.01)


def test_a_restored_scale_goes_on_alike():
    rng = np.random.default_rng(0)
    first, _ = observed(rng.normal(size=12), [4, 8], terminates=True)
    second = RewardScale(0.9)
    second.restore(first.state())
    more = (
        rng.normal(size=2),
        np.zeros(2, bool),
        np.zeros(2, bool),
        np.zeros(2, int),
        np.arange(8, 10),
    )
    for scale in (first, second):
        scale.observe(*more)
    assert (second.baseline, second.deviation) == (first.baseline, first.deviation)


def test_early_deaths_of_one_length_count_beside_a_lane_that_lives_on():
    scale, died = RewardScale(0.9), np.arange(12) == 1
    scale.observe(np.ones(12), died, died, np.repeat([0, 1], [2, 10]), np.r_[:2, :10])
    dying, living = scale.rewards(np.ones(2), np.array([True, False]))
    assert dying < 0 < living


def test_a_goal_that_play_has_not_reached_sets_the_centre_and_the_scale():
    scale, never = RewardScale(0.9, goal_value=0.0), np.zeros(9, bool)
    scale.observe(np.full(9, -1e-3), never, never, np.zeros(9, int), np.arange(9))
    assert scale.rewards(np.zeros(1), True) == pytest.approx(0, abs=1e-9)
    assert scale.scaled_bounds(-1e-2, 0) == pytest.approx((-LARGEST_RETURN, 0))


def test_bounds_hold_the_values_of_every_step_where_episodes_have_one_length():
    rewards = 100 + np.random.default_rng(0).normal(size=10)
    scale, scaled = observed(rewards, [10], terminates=True)
    raw, new = (
        [own[step:] @ 0.9 ** np.arange(10 - step) for step in range(10)]
        for own in (rewards, scaled)
    )
    low, high = scale.scaled_bounds(min(raw), max(raw))
    assert low <= min(new) and max(new) <= high
