"""The off-policy learners on rewards in any units, and the numbers that they log."""

import numpy as np
import pytest

from tests.helpers import build
from tests.tasks import QUICK

ALGOS = ["ddpg", "d4pg", "td3", "sac", "xqc", "dqn"]


def steering(algo, *changes, **kwargs):
    kwargs["discrete"] = algo == "dqn"
    env = ["env=gym", "env.entry_point=tests.tasks:Steer"]
    env += [f"env.kwargs.{key}={value}" for key, value in kwargs.items()]
    rest = ["model.hidden=[16]", "algo.n_step=2", "algo.gamma=0.9", "algo.learning_rate=0.005"]
    return build(f"algo={algo}", *env, *QUICK[algo], *rest, *changes)


def score(algorithm):
    workers = algorithm.context.workers
    return workers.score("", algorithm.policy(), np.arange(20)).returns.mean()


@pytest.mark.parametrize("algo", ALGOS)
@pytest.mark.parametrize(
    ("scale", "offset", "terminates"), [(1e-4, 0, False), (1e4, 1e7, False), (1, -1000, True)]
)
def test_other_units_give_the_same_policy_and_are_logged_as_they_are(
    algo, scale, offset, terminates
):
    calm = ["algo.learning_rate=0.001", "algo.per=false"]  # so that rounding does not grow
    plain = steering(algo, *calm, terminates=terminates)
    other = steering(algo, *calm, scale=scale, offset=offset, terminates=terminates)
    start = plain.policy().arrays["parameters"]
    expected, found = ([own.step() for _ in range(2)][-1] for own in (plain, other))
    moved = [own.policy().arrays["parameters"] - start for own in (plain, other)]
    assert np.linalg.norm(moved[1] - moved[0]) < 0.02 * np.linalg.norm(moved[0])

    assert found["train/critic_error"] == pytest.approx(
        scale * expected["train/critic_error"], 0.01
    )
    for name in () if terminates else ("value_mean", "predicted_return", "realised_return"):
        value = (found[f"train/{name}"] - offset / (1 - 0.9)) / scale
        assert value == pytest.approx(expected[f"train/{name}"], rel=0.01)
    rewards = other.trainer.replay.state()["arrays"]["rewards"]
    assert np.all((offset - 3 * scale <= rewards) & (rewards <= offset))


@pytest.mark.parametrize("algo", ALGOS)
def test_it_learns_beside_a_large_offset_and_its_logs_explain_it(algo):
    algorithm = steering(algo, offset=1000, terminates=True)
    row = [algorithm.step() for _ in range(17)][-1]
    assert score(algorithm) - 8 * 1000 > -1.5
    assert row["train/explained_variance"] > 0.3
    assert row["train/critic_gradient_norm"] > 0
    assert row["train/predicted_return"] == pytest.approx(row["train/realised_return"], abs=2)
    if algo != "dqn":
        assert row["train/actor_gradient_norm"] > 0
        assert 0 <= row["train/saturated_actions"] < 1


def test_raw_units_are_kept_on_request():
    algorithm, batches = steering("td3", "algo.scale_rewards=false", "algo.n_step=1", offset=50), []
    learner = algorithm.learner.learner
    learner.update = lambda batch, update=learner.update: batches.append(batch) or update(batch)
    algorithm.step()
    assert set(batches[0].rewards) <= set(np.float32(algorithm.trainer.replay.arrays["rewards"]))


@pytest.mark.parametrize("algo", ["ddpg", "d4pg"])
def test_bounds_on_values_are_in_the_tasks_units(algo):
    bounds = ["algo.value_min=-300", "algo.value_max=-200"]  # Every true value is far lower.
    algorithm = steering(algo, *bounds, scale=100, offset=-100)
    row = [algorithm.step() for _ in range(10)][-1]
    assert row["train/value_mean"] == pytest.approx(-300, abs=15)


@pytest.mark.parametrize("scaled", [True, False])
def test_a_derived_support_follows_a_reward_that_the_warm_up_never_met(scaled):
    algorithm = steering("d4pg", f"algo.scale_rewards={scaled}")
    statistics, head = algorithm.learner.statistics, algorithm.learner.learner.head
    algorithm.step()
    before = statistics.units.raw_values(head.high)
    assert -2 < before < 20  # No value is above 0, and the best come near it.
    rich = steering("d4pg", f"algo.scale_rewards={scaled}", offset=100)
    rich.restore(algorithm.state())
    [rich.step() for _ in range(3)]
    after = rich.learner.statistics.units.raw_values(rich.learner.learner.head.high)
    assert after > 900 if scaled else after == before


def test_the_saturated_share_and_the_realised_return_by_hand():
    counter = ["env=gym", "env.entry_point=tests.tasks:Side", "env.shaping.reward_min=1"]
    algorithm = build("algo=td3", *counter, *QUICK["td3"], "algo.gamma=0.5")
    algorithm.learner.learner.actor_adam.weights[-1] = 12  # the output's bias
    row = algorithm.step()
    assert row["train/saturated_actions"] == 1
    # Four steps that each pay 1 have the returns 1.875, 1.75, 1.5 and 1.
    assert row["train/realised_return"] == pytest.approx(6.125 / 4, abs=0.1)
