"""PPO's loss, advantages and units, and what a subclass of it can change."""

import copy
import dataclasses
import math

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import rlbench
from rlbench.algos.gradient.rewards import RewardScale
from rlbench.algos.on_policy import ppo
from rlbench.algos.on_policy.advantages import OPTIMISM, estimate
from rlbench.algos.on_policy.outcomes import Outcomes
from rlbench.algos.on_policy.ppo import PPO, Minibatch, clipped_surrogate
from rlbench.algos.on_policy.rollout_batch import RolloutBatch, split
from rlbench.envs.factory import env_factory
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.distributions import Gaussian
from rlbench.rollout.collect import collect
from tests.helpers import BRIEF, build, train
from tests.tasks import QUICK, side

T = torch.tensor
HERE = "tests.algos.test_ppo"
SMALL = ["algo=ppo", "env=gym", "algo.steps=96", "algo.epochs=2", "algo.batch_size=64"]
LINEAR = ["model=linear", "algo.critic_hidden=[]"]


class Dial(gymnasium.Env):
    """Six turns of a dial towards zero, with its reading and its rewards in any units."""

    action_space = Box(-1, 1, (1,))
    observation_space = Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, terminates=False, scale=1.0, offset=0.0, unit=1.0, origin=0.0):
        self.terminates = terminates
        self.paid = lambda reward: offset + scale * reward
        self.shown = lambda: np.array([origin + unit * self.angle])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.angle, self.turns = self.np_random.uniform(-1, 1), 0
        return self.shown(), {}

    def step(self, action):
        self.angle += float(action[0]) / 2
        self.turns += 1
        over = self.turns == 6
        terminated = over and self.terminates
        return self.shown(), self.paid(-abs(self.angle)), terminated, over and not terminated, {}


class Clock(gymnasium.Env):
    """It shows the step's number, and pays 1 on each of three steps."""

    action_space = Discrete(2)
    observation_space = Box(0, 3, (1,))

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.float32([0]), {}

    def step(self, action):
        self.time += 1
        over = self.time == 3
        terminated = over and self.terminates
        return np.float32([self.time]), 1.0, terminated, over and not terminated, {}


class Choice(gymnasium.Env):
    """Eight questions. Each right answer pays 1, and chance earns 4."""

    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.ask(), {}

    def step(self, action):
        reward = float(action == self.answer)
        self.time += 1
        return self.ask(), reward, self.time == 8, False, {}


class Bids(Choice):
    """Mostly there is no bid, and the answer is 0. A bid is to be taken if it is above 500."""

    observation_space = Box(0, 700, (1,))

    def ask(self):
        bid = self.np_random.choice([0, 350, 650], p=[0.8, 0.1, 0.1])
        self.answer = bid > 500
        return np.float32([bid])


class Tiles(Choice):
    """A board of bytes that claim to reach 255, with a 1 in its upper or its lower half."""

    observation_space = Box(0, 255, (6, 6, 1), np.uint8)

    def ask(self):
        self.answer = self.np_random.integers(2)
        board = np.zeros((6, 6, 1), np.uint8)
        board[5 * self.answer, self.np_random.integers(6)] = 1
        return board


class Alternation(Choice):
    """Nothing is shown, and an answer is right if it differs from the last: a coin earns 4."""

    observation_space = Box(0, 1, (1,))
    last = 0

    def ask(self):
        self.answer = 1 - self.last if self.time else 0
        return np.float32([0])

    def step(self, action):
        self.last = action
        return super().step(action)


def weights_after(*overrides, rounds=2):
    algorithm = build(*overrides)
    for _ in range(rounds):
        algorithm.step()
    return algorithm.policy().arrays["parameters"][0]


def dial(*changes):
    return [*SMALL, f"env.entry_point={HERE}:Dial", "model.hidden=[8]", *changes]


def played(learner, episodes):
    """The actor of a learner, and whole episodes of it."""
    actor = learner.behaviour()
    explorer = actor.explorer(np.random.default_rng(0))
    return actor, collect(env_factory(learner.setup.env), explorer, np.arange(episodes))[0]


def in_pieces(trajectory, length):
    """As rounds that end after every so many steps of an episode would give it."""
    to_the_cut = length - trajectory.age % length
    return trajectory._replace(steps_left=np.minimum(trajectory.steps_left, to_the_cut))


def rollout_of(actor, trajectory):
    return RolloutBatch.join([actor.digest(trajectory)[0]])


# The loss


def test_the_clipped_surrogate():
    ratios, advantages = T([1.5, 0.5, 1.5, 0.5, 1.1]), T([2.0, 2, -2, -2, 2])
    expected = [2.4, 1, -3, -1.6, 2.2]
    assert clipped_surrogate(ratios, advantages, 0.2).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("compiled", [True, False])
def test_the_loss_by_hand(compiled):
    changes = ["algo.entropy_weight=0.1", f"algo.compiled={compiled}"]
    method = build(*dial()[:-1], *LINEAR, *changes).learner.method
    method.networks.weights.copy_(T([0.0, 0, 0, 0, 1]))  # μ = 0, σ = 1, V = 1
    log_probs = -0.918939 - T([1.5, 1.0]).log()  # so the ratios are 1.5 and 1
    batch = Minibatch(torch.ones(2, 1), torch.zeros(2, 1), log_probs, T([1.0, -2]), T([3.0, 1]))
    assert method.loss(batch).item() == pytest.approx(0.4 + 0.5 * 2 - 0.1 * 1.418939)
    expected = {
        "policy_loss": (2 - 1.2) / 2,
        "value_loss": 2,
        "entropy": 1.418939,
        "kl": (0.5 - math.log(1.5)) / 2,
        "clip_fraction": 0.5,
    }
    assert method.take_logged() == pytest.approx(expected, abs=1e-5)


def at_pauses(algorithm, action):
    algorithm.context = dataclasses.replace(algorithm.context, pause=lambda *_: action())


def gradients_and_metrics(*changes):
    """Of every Adam step, from weights that are large enough to saturate some outputs."""
    task = ["env=gym", "env.entry_point=mine:Spaces", "model.hidden=[20,5]", *QUICK["ppo"]]
    tuning = ["algo.entropy_weight=0.1", "algo.clip=0.02", "algo.learning_rate=1e-5"]
    algorithm = build("algo=ppo", *task, *tuning, *changes)
    networks, gradients = algorithm.learner.networks, []
    networks.weights.add_(T(np.random.default_rng(0).normal(0, 0.4, len(networks.weights))))
    if twin := algorithm.learner.method.compiled_twin:
        twin.rows_per_call = 1  # It then pauses after every update, as autograd does.
    at_pauses(algorithm, lambda: gradients.extend(own.gradient.clone() for own in networks.adams))
    metrics = [algorithm.step() for _ in range(2)][-1]
    return twin, gradients, metrics


@pytest.mark.parametrize(
    "changes",
    [
        "",
        "env.entry_point=tests.tasks:Masked",
        "env.kwargs.does=multidiscrete",
        "env.kwargs.does=multibinary model.activation=relu",
        "env.kwargs.sees=image algo.steps=301 algo.batch_size=300 model=mlp model.hidden=[35]",
    ],
)
def test_the_compiled_twin_equals_the_loss(changes):
    twin, gradients, metrics = gradients_and_metrics(*changes.split())
    none, expected, expected_metrics = gradients_and_metrics(
        *changes.split(), "algo.compiled=false"
    )
    assert twin, "PPO.loss has changed. Make CompiledPPO equal to it, and put its digest in TESTED."
    assert not none and len(expected) > 15
    for own, reference in zip(gradients, expected, strict=True):
        assert (own - reference).norm() < 2e-3 * reference.norm()
    assert metrics == pytest.approx(expected_metrics, rel=2e-3, abs=1e-4)


def test_the_kernel_pauses_after_a_bounded_amount_of_work_and_no_bit_depends_on_it():
    results, pauses = [], []
    for rows_per_call in (10_000, 130):
        algorithm = build(*dial())  # An epoch has three minibatches of 64.
        algorithm.learner.method.compiled_twin.rows_per_call = rows_per_call
        at_pauses(algorithm, lambda rows=rows_per_call: pauses.append(rows))
        results.append((algorithm.step(), algorithm.learner.networks.vector.tolist()))
    assert results[0] == results[1]
    assert pauses == [10_000] * 2 + [130] * 4


# Subclasses


class Same(PPO):
    def loss(self, batch):
        return super().loss(batch)


class Timid(PPO):
    def __init__(self, *args, weight):
        super().__init__(*args)
        self.weight = weight

    def loss(self, batch):
        size = self.actor(batch.inputs).square().mean()
        self.log("size", size)
        return super().loss(batch) + self.weight * size


class TwoCritics(PPO):
    def __init__(self, *args):
        super().__init__(*args)
        self.second = nn.Linear(1, 1)

    def loss(self, batch):
        return (
            super().loss(batch) + (self.second(batch.inputs)[:, 0] - batch.returns).square().mean()
        )


def subclass(name, keys=""):
    return f"algo.learner={{_target_:{HERE}.{name}{keys}}}"


@pytest.mark.parametrize("model", ["mlp", "rnn"])
def test_an_override_runs_and_one_that_only_calls_super_agrees(model):
    task = dial(f"model={model}")
    built_in = weights_after(*task)
    assert weights_after(*task, subclass("Same")) == pytest.approx(built_in, abs=1e-5)
    assert weights_after(*task, subclass("Timid", ",weight:0")) == pytest.approx(built_in, abs=1e-5)
    assert abs(weights_after(*task, subclass("Timid", ",weight:100")) - built_in).max() > 1e-3


class Weighted(PPO):
    def loss(self, batch):
        return super().loss(batch._replace(advantages=batch.advantages.clamp(min=0))).exp()


class Hooked(PPO):
    def __init__(self, *args):
        super().__init__(*args)
        self.actor.register_forward_hook(lambda _, __, outputs: 2 * outputs)


class Narrow(PPO):
    def __init__(self, *args):
        super().__init__(*args)
        self.distribution = Gaussian(T([-2.0]))


class Flat(PPO):
    def loss(self, batch):
        loss = super().loss(batch) + self.actor(batch.inputs).square().mean()
        slopes = torch.autograd.grad(loss, list(self.actor.parameters()), create_graph=True)
        return loss + 10 * sum(slope.square().sum() for slope in slopes)


class Sensitive(PPO):
    def loss(self, batch):
        return super().loss(batch._replace(returns=self.actor(batch.inputs)[:, 0]))


class Mirrored(PPO):
    def loss(self, batch):
        first = super().loss(batch) + self.actor(batch.inputs).sin().mean()
        second = super().loss(batch._replace(inputs=-batch.inputs))
        return first + second + self.actor(batch.inputs).cos().mean()


class Nostalgic(PPO):
    earlier = torch.ones(1, 1)

    def loss(self, batch):
        drift = self.actor(self.earlier).exp().mean()
        loss = super().loss(batch) + drift
        self.earlier = batch.inputs
        return loss + copy.deepcopy(self.actor)(batch.inputs).mean()


@pytest.mark.parametrize(
    "name", ["Weighted", "Hooked", "Narrow", "Flat", "Sensitive", "Mirrored", "Nostalgic"]
)
def test_whatever_a_subclass_does_with_the_loss_it_gets_autograds_result(name):
    compiled = weights_after(*dial(subclass(name)))
    plain = weights_after(*dial(subclass(name), "algo.compiled=false"))
    assert compiled == pytest.approx(plain, abs=1e-5)
    assert abs(compiled - weights_after(*dial())).max() > 1e-4


def test_the_loss_of_super_is_one_node_for_autograd():
    method = build(*dial(subclass("Same"))).learner.method
    batch = Minibatch(*torch.ones(2, 3, 1), *torch.ones(3, 3))
    loss = method.loss(batch)
    assert method.actor(batch.inputs).grad_fn is loss.grad_fn
    reached = {node.variable for node, _ in loss.grad_fn.next_functions}
    assert reached == {own for adam in method.networks.adams for own in adam.parameters}


def test_a_patched_term_runs_in_place_of_the_twin(monkeypatch):
    built_in = weights_after(*dial())
    monkeypatch.setattr(ppo, "clipped_surrogate", lambda ratio, advantages, _: -ratio * advantages)
    for task in (dial(), dial(subclass("Same"))):
        assert abs(weights_after(*task) - built_in).max() > 1e-3


def test_a_subclass_from_python_takes_its_keys_and_logs_its_numbers():
    algo = {"name": "ppo", "learner": {"_target_": Timid, "weight": 0.3}}
    run = rlbench.train(
        *SMALL[2:], *BRIEF, "budget.iterations=2", "launcher=local", algo=algo, env=Dial
    )
    assert all(row["train/size"] > 0 for row in run.metrics)


def test_a_subclasss_own_network_is_optimised_and_saved():
    first, second = (build(*dial(subclass("TwoCritics"))) for _ in range(2))
    untrained = first.learner.method.second.weight.item()
    first.step()
    second.restore(first.state())
    trained = [own.learner.method.second.weight.item() for own in (first, second)]
    assert trained[0] == trained[1] != untrained
    assert first.step() == second.step()


def test_a_class_that_is_no_ppo_is_refused():
    with pytest.raises(InputError, match=r"must be a subclass of rlbench\.PPO"):
        build(*dial(subclass("Dial")))


# Advantages


def test_advantages_after_a_termination_a_truncation_and_a_rounds_end():
    # Three pieces of two steps. With γ = λ = 1/2, each last step has δ = 2 + 10 γ - 4 or 2 - 4.
    column = np.array([[0], [1], [0], [0], [0], [0]], bool)
    outcomes = Outcomes(
        rewards=np.array([[1.0], [2]] * 3),
        acting=np.ones((6, 1), bool),
        terminated=column,
        ended=column | np.roll(column, 2),
        lane=None,
        age=None,
    )
    values, next_values = np.float32([[1], [4]] * 3), np.float32([[4], [10]] * 3)
    found = estimate(outcomes, np.array([2, 2, 2]), values, next_values, RewardScale(0.5), 0.5)
    assert found.advantages[:, 0].tolist() == [2 - 2 / 4, -2, *[2 + 3 / 4, 3] * 2]
    assert found.returns[:, 0].tolist() == [2.5, 2, *[3.75, 7] * 2]
    assert found.realised[:, 0].tolist() == [2, 2, *[4.5, 7] * 2]


def clock(terminates, *changes):
    """PPO in the task's own units, with γ = 1/2, λ = 1, and a critic that says V = 2 t."""
    task = [f"env.entry_point={HERE}:Clock", f"env.kwargs.terminates={terminates}"]
    raw = ["algo.scale_rewards=false", "algo.normalise=false"]
    algorithm = build(*SMALL, *task, *LINEAR, *raw, "algo.gamma=0.5", "algo.gae_lambda=1", *changes)
    algorithm.learner.networks.adams[1].weights.copy_(T([2.0, 0]))
    return algorithm


@pytest.mark.parametrize(("terminates", "last"), [(True, 1), (False, 1 + 6 / 2)])
def test_each_piece_is_bootstrapped_from_its_own_last_observation(terminates, last):
    learner = clock(terminates).learner
    actor, trajectory = played(learner, 2)
    returns = learner.estimate(rollout_of(actor, in_pieces(trajectory, 2))).returns
    assert returns[:, 0].tolist() == [1 + 3 / 2, 1 + 4 / 2, last] * 2


@pytest.mark.parametrize(("terminates", "last"), [(True, 1), (False, 1 + 6 / 2)])
def test_an_episode_that_spans_two_rounds_by_hand(terminates, last, monkeypatch):
    algorithm = clock(terminates, "algo.actors=1", "algo.lanes=1", "algo.steps=2")
    returns = []
    monkeypatch.setattr(
        algorithm.learner, "_go_over", lambda _, found, *rest: returns.append(found.returns[:, 0])
    )
    algorithm.step()
    algorithm.step()
    assert np.concatenate(returns).tolist() == [1 + 3 / 2, 1 + 4 / 2, last, 1 + 2 / 2]


def test_while_all_rewards_are_alike_the_states_met_lose_value():
    algorithm = clock(False, "algo.scale_rewards=true")
    learner = algorithm.learner
    learner.networks.adams[1].weights.zero_()
    actor, trajectory = played(learner, 1)
    rollout = rollout_of(actor, trajectory)
    rollout.outcomes.report_to(learner.reward_scale)
    # Each step costs OPTIMISM (1 - γ), and the critic says 0 after the last.
    expected = [-OPTIMISM / 2 * steps for steps in (1.75, 1.5, 1)]
    assert learner.estimate(rollout).returns[:, 0].tolist() == expected


def test_recurrent_networks_begin_each_piece_in_the_state_that_they_had():
    changes = ["model=rnn", "model.hidden=[5,3]", "algo.critic_hidden=[4]", "algo.normalise=false"]
    learner = build(*dial(*changes, "algo.learning_rate=1e-12")).learner
    learner.networks.weights.normal_(generator=torch.Generator().manual_seed(0))
    actor, trajectory = played(learner, 3)
    whole, cut = (rollout_of(actor, own) for own in (trajectory, in_pieces(trajectory, 4)))
    assert cut.lengths.tolist() == [4, 2] * 3
    assert learner.estimate(cut).values == pytest.approx(learner.estimate(whole).values, abs=1e-4)
    metrics = learner.learn([(cut, None)], np.random.default_rng(0), lambda: None)
    assert abs(metrics["kl"]) < 1e-6 and metrics["clip_fraction"] == 0


def test_a_recurrent_explorer_goes_on_from_its_memory():
    learner = build(*dial("model=rnn", "algo.normalise=false")).learner
    first, second = (learner.behaviour().explorer(np.random.default_rng(0)) for _ in range(2))
    lanes, seen = np.arange(2), np.ones((2, 1))
    first.start(np.zeros(2, int))
    first.act(seen, lanes)
    first.restart(lanes[1:])
    second.start(np.zeros(2, int))
    second.remember(first.memory())
    for state in second.act(seen, lanes).extras["states"].values():
        assert state.any(axis=1).tolist() == [True, False]
    first.act(seen, lanes)
    assert first.memory().keys() == {"actor/0", "critic/0", "slow_noise"}
    for name in ("actor/0", "critic/0"):  # The noise has drifted on by other draws.
        np.testing.assert_equal(first.memory()[name], second.memory()[name])


@given(st.lists(st.integers(1, 9), min_size=1, max_size=9), st.integers(1, 30), st.booleans())
def test_an_epoch_has_every_step_once(lengths, size, whole):
    parts = list(split(np.array(lengths), size, whole, np.random.default_rng(0)))
    assert sorted(np.concatenate([part.rows for part in parts])) == list(range(sum(lengths)))
    owners = np.repeat(range(len(lengths)), lengths)
    for part in parts if whole else ():
        assert owners[part.rows].tolist() == part.pieces.repeat(part.lengths).tolist()
        assert all(np.diff(part.rows)[np.diff(owners[part.rows]) == 0] == 1)


# Units


@pytest.mark.parametrize("terminates", [False, True])
def test_units_of_rewards_and_observations_change_nothing(terminates):
    task = dial(f"env.kwargs.terminates={terminates}")
    plain = weights_after(*task)
    for units in (
        "scale=1e-4",
        "scale=1e4",
        "offset=1000",
        "offset=-1000",
        "unit=1e-7",
        "origin=1e9",
    ):
        assert weights_after(*task, f"env.kwargs.{units}") == pytest.approx(plain, abs=1e-4), units


def test_raw_units_are_kept_on_request_and_metrics_are_in_the_tasks_own():
    task = dial("env.kwargs.offset=100", "algo.gamma=0.5")
    scaled, raw = (build(*task, f"algo.scale_rewards={own}").step() for own in (True, False))
    assert scaled["train/value_loss"] < 10 and raw["train/value_loss"] > 10_000
    assert abs(raw["train/predicted_return"]) < 2
    for name in ("predicted_return", "realised_return"):
        assert scaled[f"train/{name}"] == pytest.approx(100 / (1 - 0.5), abs=3)


def test_the_numbers_that_explain_a_round():
    calm, wild = (build(*dial(f"algo.initial_std={std}")) for std in (0.3, 30))
    metrics = calm.step()
    assert metrics["train/saturated_actions"] == 0 and wild.step()["train/saturated_actions"] > 0.8
    assert metrics["train/actor_gradient_norm"] > 0 and metrics["train/critic_gradient_norm"] > 0
    pendulum = build("algo=ppo", "env=pendulum")
    first, *later = (pendulum.step()["train/explained_variance"] for _ in range(15))
    assert first < 0.7 < np.median(later) <= 1


def choice(name, *changes):
    rest = ["algo.gamma=0.3", "algo.learning_rate=0.005", "eval.episodes=50", "eval.every=4"]
    env = ["env=gym", f"env.entry_point={HERE}:{name}"]
    return train("algo=ppo", *env, *QUICK["ppo"], "algo.steps=128", *rest, *changes)


@pytest.mark.parametrize("task", ["Bids", "Tiles"])
def test_it_reads_a_sparse_feature_and_small_bytes(task):
    assert choice(task).result["return_mean"] == 8


def test_a_shared_trunk_runs_once():
    shared = ["model.channels=[4]", "model.hidden=[16]"]
    method = build(*SMALL, f"env.entry_point={HERE}:Tiles", *shared).learner.method
    inputs, passes = torch.eye(36), []
    method.actor[0].register_forward_hook(lambda *_: passes.append(1))
    outputs, values = method.outputs_and_values(inputs)
    assert len(passes) == 1
    assert outputs.equal(method.actor(inputs)) and values.equal(method.critic(inputs)[:, 0])
    method.critic = nn.Linear(36, 1)  # as a subclass may
    assert method.outputs_and_values(inputs)[1].equal(method.critic(inputs)[:, 0])
    for apart in ("algo.shared_trunk=false", "algo.critic_hidden=[4]"):
        method = build(*SMALL, f"env.entry_point={HERE}:Tiles", *shared, apart).learner.method
        assert set(method.actor.parameters()).isdisjoint(method.critic.parameters())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("algo.shared_trunk=false", "algo.shared_trunk: has no effect"),
        ("algo.initial_std=0.3", "algo.initial_std: has no effect"),
        ("algo.hold_rounds=1", "algo.hold_rounds: has no effect"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        build("algo=ppo", "env=cartpole", changes)


class Seasons(Choice):
    """It never ends, and the right answer changes for good after 300 steps, which it shows."""

    observation_space = Box(0, 1, (1,))

    def ask(self):
        self.answer = self.time >= 300
        return np.float32([self.answer])

    def step(self, action):
        seen, reward, *_ = super().step(action)
        return seen, reward, False, False, {}


def test_it_learns_what_lies_many_rounds_into_an_endless_task():
    few = ["eval.episodes=1", "eval.validation_episodes=1", "eval.max_steps=600"]
    assert choice("Seasons", "algo.lanes=2", *few).result["return_mean"] == 600


def test_a_rounds_size_does_not_follow_the_episode_limit():
    assert build(*SMALL, "env=pendulum", "env.max_steps=1000000000").step()["steps"] == 2 * 96


def test_a_task_that_needs_chance_gets_a_policy_that_samples():
    run = choice("Alternation", "budget.iterations=4")
    assert run.result["return_mean"] > 3.5
    assert storage.read(run.dir).samples


# The user's own module


class Noisy(nn.Sequential):
    def __init__(self, inputs, outputs, dropout=0.5):
        layers = nn.Linear(inputs, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Dropout(dropout)
        super().__init__(*layers, nn.Linear(8, outputs))


NOISY = [*side("ppo"), "model=torch", f"model._target_={HERE}.Noisy"]


def test_updates_run_in_training_mode_and_repeat():
    first = weights_after(*NOISY, rounds=1)
    torch.rand(3)
    assert np.array_equal(weights_after(*NOISY, rounds=1), first)
    assert not np.array_equal(weights_after(*NOISY, "model.dropout=0", rounds=1), first)


def test_buffers_reach_the_actors_a_checkpoint_and_the_policy():
    first, second = build(*NOISY), build(*NOISY)
    first.step()
    second.restore(first.state())
    module = first.learner.method.actor
    assert module[1].running_mean.any() and not module.training

    seen = np.float32([[-1], [1]])
    inputs = (seen - first.learner.scaling["input_mean"]) * first.learner.scaling["input_scale"]
    expected = module(T(inputs).float()).detach().numpy()
    explorer = second.learner.behaviour().explorer(np.random.default_rng(0))
    for policy in (second.policy().build(), explorer):
        policy.start(np.zeros(2, int))
        assert policy.outputs(seen, np.arange(2)) == pytest.approx(expected, abs=1e-5)
    assert first.step() == second.step()
