import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlbench.algos.off_policy.replay.buffer import Prioritisation, Replay
from rlbench.algos.off_policy.replay.links import Links
from rlbench.algos.off_policy.replay.sum_tree import SumTree
from rlbench.algos.off_policy.replay.transitions import Hindsight, transitions


def episode(rewards, terminates, start=0, goal=99):
    """Inputs are (position, goal); each step moves one further."""
    places = np.arange(start, start + len(rewards) + 1)
    inputs = np.stack([places, np.full_like(places, goal)], axis=1).astype("f4")
    last = np.arange(len(rewards)) == len(rewards) - 1
    return {
        "inputs": inputs[:-1],
        "next_inputs": inputs[1:],
        "actions": 10 * inputs[:-1, :1],
        "rewards": np.float32(rewards),
        "terminated": last & terminates,
        "success": np.zeros_like(last),
        "steps_left": np.arange(len(rewards), 0, -1),
    }


@pytest.mark.parametrize(
    ("terminates", "discounts"), [(True, [0.125, 0, 0, 0]), (False, [0.125, 0.125, 0.25, 0.5])]
)
def test_n_step_tails_by_hand(terminates, discounts):
    replay = Replay(6)  # the episode wraps around the ring's end, and another follows it
    for steps in (
        episode([7] * 4, True, 50),
        episode([1, 2, 4, 8], terminates),
        episode([7, 7], True, 70),
    ):
        replay.add(steps)
    batch = transitions(replay, np.array([4, 5, 0, 1]), 3, 0.5, None, None)
    assert batch.returns.tolist() == [1 + 1 + 1, 2 + 2 + 2, 4 + 4, 8]
    assert batch.discounts.tolist() == discounts
    assert batch.next_inputs[:, 0].tolist() == [3, 4, 4, 4]
    assert batch.actions[:, 0].tolist() == [0, 10, 20, 30]


@pytest.mark.parametrize(
    ("ends", "expected"),
    [  # by new goal: the return, the discount and the next position, from position 1 with n = 2
        (
            False,
            {2: (0 - 0.5, 0.25, 3), 3: (-1 + 0, 0.25, 3), 4: (-1.5, 0.25, 3), 99: (-1.5, 0.25, 3)},
        ),
        (True, {2: (0, 0, 2), 3: (-1, 0, 3), 4: (-1.5, 0.25, 3), 99: (-1.5, 0.25, 3)}),
    ],
)
def test_hindsight_relabels_all_n_rewards_by_hand(ends, expected):
    def reached(have, want):
        return (have == want).all(axis=1)

    replay = Replay(20)
    replay.add(episode([-1] * 4, False))
    replay.add(episode([-1] * 4, False, start=50))
    her = Hindsight(
        0.8, slice(0, 1), slice(1, 2), lambda *g: reached(*g) - 1.0, reached if ends else None
    )
    batch = transitions(replay, np.full(3000, 1), 2, 0.5, her, np.random.default_rng(0))
    goals = batch.inputs[:, 1]
    assert set(
        zip(goals, batch.returns, batch.discounts, batch.next_inputs[:, 0], strict=True)
    ) == {(goal, *figures) for goal, figures in expected.items()}
    assert (goals == 99).mean() == pytest.approx(0.2, abs=0.03)
    assert (batch.next_inputs[:, 1] == goals).all()
    assert (batch.actions == 10).all()
    assert (replay.arrays["inputs"][:8, 1] == 99).all()


@given(st.lists(st.integers(0, 9), min_size=1, max_size=20).filter(any))
def test_the_sum_tree_agrees_with_a_cumulative_sum(values):
    tree, quantiles = SumTree(len(values)), np.r_[0, (np.arange(97) + 0.31) / 97]
    tree.set(np.arange(len(values)), np.ones(len(values)))
    tree.set(np.arange(len(values)), np.array(values, float))
    expected = np.searchsorted(np.cumsum(values), quantiles * sum(values), side="right")
    assert tree.find(quantiles).tolist() == expected.tolist()
    assert values[tree.find(np.ones(1))[0]] > 0


def test_priorities_and_weights_by_hand():
    replay, rng = (
        Replay(4, Prioritisation(alpha=0.5, beta=0.5, beta_updates=10)),
        np.random.default_rng(0),
    )
    replay.add({"x": np.arange(2)})
    replay.prioritise(np.arange(2), np.array([1.0, -16.0]))
    replay.add({"x": np.arange(1)})  # it gets the top priority: they are now 1, 4 and 4
    for update, weight in [(0, 4**-0.5), (5, 4**-0.75), (99, 1 / 4)]:
        rows, weights = replay.draw(900, rng, update)
        np.testing.assert_allclose(np.bincount(rows), [100, 400, 400], atol=2)
        np.testing.assert_allclose(weights, np.where(rows == 0, 1, weight), rtol=1e-3)


def test_a_batch_larger_than_the_ring_keeps_its_end():
    replay = Replay(3)
    replay.add({"x": np.arange(8)})
    assert sorted(replay.arrays["x"]) == [5, 6, 7]


@pytest.mark.parametrize(("keep_idle", "least", "most"), [(0, 0, 0), (0.5, 35, 65), (1, 100, 100)])
def test_thinning_drops_only_whole_idle_episodes(keep_idle, least, most):
    def reward(have, want):  # a goal counts as reached within two places
        return -1.0 * (abs(have - want) > 2).any(axis=1)

    episodes = [episode([-1] * length, False) for length in (2, 3) * 100]
    steps = {name: np.concatenate([e[name] for e in episodes]) for name in episodes[0]}
    hindsight = Hindsight(0.8, slice(0, 1), slice(1, 2), reward, None)
    kept = hindsight.thinned(steps, keep_idle, np.random.default_rng(0))
    ones, twos, threes = np.bincount(kept["steps_left"])[1:]
    assert threes == 100
    assert ones == twos
    assert least <= twos - threes <= most


def piece(rewards, lane, age, end=None):
    count, steps = len(rewards), episode(rewards, end == "terminated", start=10 * lane + age)
    ended = (steps["steps_left"] == 1) & (end is not None)
    return steps | {"lane": np.full(count, lane), "age": age + np.arange(count), "ended": ended}


@pytest.mark.parametrize("capacity", [8, 9, 20])
@pytest.mark.parametrize(("end", "discount"), [("terminated", 0), ("truncated", 0.125)])
def test_n_step_windows_follow_an_episode_from_round_to_round(end, discount, capacity):
    replay, links = Replay(capacity), Links()
    links.add(replay, piece([9, 9], lane=2, age=0, end="truncated"))  # It makes the ring wrap.
    links.add(replay, piece([1, 2], lane=0, age=0))
    links.add(replay, piece([7], lane=1, age=0))
    first = transitions(replay, np.array([2]), 4, 0.5, None, None)
    assert (first.returns[0], first.discounts[0], first.next_inputs[0, 0]) == (2, 0.25, 2)

    links.add(replay, piece([4], lane=0, age=2))
    links.add(replay, piece([5], lane=1, age=0))  # Lane 1 has begun anew.
    links.add(replay, piece([8], lane=0, age=3, end=end))
    links.add(replay, piece([6, 6], lane=0, age=0))
    batch = transitions(replay, np.array([2, 3, 4]), 4, 0.5, None, None)
    assert batch.returns.tolist() == [1 + 1 + 1 + 1, 2 + 2 + 2, 7]
    assert batch.steps.tolist() == [1.875, 1.75, 1]
    assert batch.discounts.tolist() == [discount / 2, discount, 0.5]
    assert batch.terminal_discounts.tolist() == [(0.125 - discount) / 2, 0.125 - discount, 0]
    assert batch.next_inputs[:, 0].tolist() == [4, 4, 11]
