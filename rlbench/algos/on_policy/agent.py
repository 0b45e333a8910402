"""PPO for a single agent: its inputs, its policy and its play, around the public `PPO`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from torch import nn

from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient import fine_tuning
from rlbench.algos.gradient.inputs import InputLayout, Kept
from rlbench.algos.gradient.learner import chosen_class, make_learner
from rlbench.algos.gradient.model import Model
from rlbench.algos.gradient.modules import Perceptron
from rlbench.algos.on_policy.advantages import Estimates
from rlbench.algos.on_policy.epochs import EpochLearner, step_columns
from rlbench.algos.on_policy.experience import SamplingActor
from rlbench.algos.on_policy.ppo import PPO, Minibatch
from rlbench.algos.on_policy.ppo_compiled import kernel_steps
from rlbench.algos.on_policy.rollout_batch import RolloutBatch, Selection, minibatch_edges
from rlbench.algos.on_policy.settings import PPOSettings
from rlbench.envs import spaces
from rlbench.policies.features import scaling_in
from rlbench.policies.normaliser import Moments, Scaling
from rlbench.policies.policy import PolicyData
from rlbench.rollout.shaping import Shaping
from rlbench.system import machine

SLOWEST_PACE = 0.01
PACE_CHANGES = (0.5, 1.2)  # the least and the most that one round multiplies it by


def next_pace(pace: float, overshoot: float) -> float:
    """Return the actor's share of the rate, after a round that moved it by this times `target_kl`.

    As a policy's noise shrinks, the same step in its weights changes it more, until one round can
    destroy it. The KL divergence grows with the square of the step.
    """
    change = np.clip(overshoot**-0.5, *PACE_CHANGES)
    return float(np.clip(pace * change, SLOWEST_PACE, 1.0))


class AgentLearner(EpochLearner):
    """Trains an actor and a critic, with the loss of `PPO` or of the user's subclass."""

    method: PPO
    _normalised: tuple[RolloutBatch, np.ndarray] | None  # the last round, and its inputs

    @classmethod
    def check(cls, setup: Setup, settings: PPOSettings) -> None:
        layout = InputLayout(setup.info.observation_space)
        bytes_per_step = 4 * (layout.number_bytes + len(layout.pixels)) + 100
        machine.require_memory(
            80 * setup.architecture.size() + settings.actors * settings.steps * bytes_per_step,
            "algo.actors, algo.steps: a round",
            "Lower one of them, or use a smaller model.",
        )
        chosen_class(PPO, settings)
        Model(setup)

    @classmethod
    def idle_keys(cls, setup: Setup, settings: PPOSettings) -> dict[str, str]:
        idle = {}
        if not isinstance(setup.info.action_space, Box):
            idle["algo.initial_std"] = idle["algo.drift"] = "the actions are not continuous"
        if not settings.can_share_trunk(setup.model):
            reason = "only a fresh model=cnn without algo.critic_hidden shares its layers"
            idle["algo.shared_trunk"] = reason
        if setup.model.init_from:
            idle["algo.normalise"] = "the weights of model.init_from keep their own statistics"
        else:
            idle["algo.hold_rounds"] = "there is no model.init_from to hold"
        return idle

    def __init__(self, setup: Setup, settings: PPOSettings) -> None:
        recurrent = setup.model.capabilities.recurrent
        super().__init__(make_learner(PPO, setup, settings), settings, recurrent)
        self.setup = setup
        self.layout = InputLayout(setup.info.observation_space)
        space = setup.info.action_space
        self._bounded = np.flatnonzero(spaces.bounded(space) if isinstance(space, Box) else [])
        self.drift = settings.drift if isinstance(space, Box) else 0.0
        self.hold_rounds = settings.hold_rounds if setup.model.init_from else 0
        self.gathers_statistics = settings.normalise and not setup.model.init_from
        self._set_moments(self.layout.features.empty())
        self.target_kl = settings.target_kl
        self.pace = 1.0  # the share of its rate that `target_kl` leaves the actor

    def learn(
        self, digests: list[Any], rng: np.random.Generator, pause: Callable[[], None]
    ) -> dict[str, float]:
        metrics = super().learn(digests, rng, pause)
        if self.target_kl and metrics.get("kl", 0.0) > 0:
            self.pace = next_pace(self.pace, metrics["kl"] / self.target_kl)
            metrics["actor_pace"] = self.pace
        return metrics

    def policy(self) -> PolicyData:
        policy = self.method.model.base.holding(
            parameters=self.networks.first_weights()[None],
            **self.networks.first_buffers(),
            **self.scaling,
        )
        if not isinstance(self.setup.info.action_space, Box):
            return policy.with_sampling()
        return policy.with_sampling(log_std=self.method.log_std.values.numpy(force=True).copy())

    def behaviour(self) -> SamplingActor:
        return SamplingActor(
            self.policy(),
            self._critic_as_policy() if self.recurrent else None,
            Shaping.of(self.setup.env.shaping, self.setup.info.max_steps),
            self.gathers_statistics,
            self.drift,
        )

    def add_statistics(self, statistics: tuple[Any, ...]) -> None:
        self._set_moments(self.moments.merged(Moments(*statistics)))

    def inputs(self, rollout: RolloutBatch, selection: Selection) -> Any:
        if self.recurrent:
            self._point_at_pieces(rollout, selection)
        table, rows = self._input_table(rollout, selection.rows)
        # A table of images holds just these rows, and is too large to copy for nothing.
        return self.method.tensor(table if len(self.layout.pixels) else table.take(rows, axis=0))

    def values(self, inputs: Any) -> np.ndarray:
        values: np.ndarray = self.method.critic(inputs).cpu()
        return values

    def observation_values(self, rollout: RolloutBatch) -> np.ndarray:
        if (twin := self.method.compiled_twin) is None:
            return super().observation_values(rollout)
        rows = np.arange(len(rollout.actions) + len(rollout.lengths))
        values = [
            twin.values(*self._input_table(rollout, rows[first : first + twin.rows_per_call]))
            for first in range(0, len(rows), twin.rows_per_call)
        ]
        return np.concatenate(values)[:, None]

    def bounded_actions(self, rollout: RolloutBatch) -> np.ndarray:
        return rollout.actions.take(self._bounded, axis=1)

    def update(self, batch: Minibatch, rate: float) -> float:
        norm = super().update(batch, rate)
        if isinstance(self.method.actor, Perceptron):
            self.method.actor.known.clear()
        return norm

    def actor_rate_share(self) -> float:
        return self.pace * fine_tuning.release(self.rounds, self.hold_rounds)

    def state(self) -> dict[str, Any]:
        return super().state() | {"moments": tuple(self.moments), "pace": self.pace}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._set_moments(Moments(*state["moments"]))
        self.pace = float(state["pace"])

    def _go_over(
        self,
        rollout: RolloutBatch,
        estimates: Estimates,
        rate: float,
        rng: np.random.Generator,
        pause: Callable[[], None],
    ) -> None:
        """A twin makes the same updates, of many minibatches in each call of its kernel."""
        if (twin := self.method.compiled_twin) is None:
            super()._go_over(rollout, estimates, rate, rng, pause)
            return
        rng.integers(2**63)  # This would seed torch. The minibatches are then the same either way.
        steps = kernel_steps(*step_columns(rollout, estimates))
        descent = twin.descent(rate * self.actor_rate_share(), rate)
        observation_rows = rollout.observation_rows()
        edges = minibatch_edges(len(observation_rows), self.settings.batch_size)
        per_call = max(twin.rows_per_call // int(edges[1]), 1)
        for _ in range(self.settings.epochs):
            order = rng.permutation(len(observation_rows))
            for first in range(0, len(edges) - 1, per_call):
                own = edges[first : first + per_call + 1]
                chosen = order[own[0] : own[-1]]
                inputs, input_rows = self._input_table(rollout, observation_rows.take(chosen))
                norm = twin.descend(descent, inputs, input_rows, steps, chosen, own - own[0])
                pause()
            self._log_gradient_norms(norm)
        twin.log()

    def _input_table(
        self, rollout: RolloutBatch, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return normalised inputs, and where these rows of the observations lie among them."""
        seen = Kept(**rollout.observations)
        if len(self.layout.pixels):  # A whole round of them would be too large as floats.
            chosen = Kept(*(column.take(rows, axis=0) for column in seen))
            return self.layout.join(chosen, self.scaling), np.arange(len(rows))
        if self._normalised is None or self._normalised[0] is not rollout:
            inputs = np.ascontiguousarray(self.layout.join(seen, self.scaling))
            self._normalised = rollout, inputs
        return self._normalised[1], rows

    def _set_moments(self, moments: Moments) -> None:
        self.moments = moments
        self._normalised = None
        # Saved weights keep the statistics that they came with, if any.
        self.scaling: Scaling = scaling_in(self.method.model.base.arrays)
        if self.gathers_statistics:
            self.scaling = self.layout.features.scaling(moments)

    def _critic_as_policy(self) -> PolicyData:
        """Return the recurrent critic in the form in which a worker can run it."""
        critic: Any = self.method.critic
        spec = self.method.model.base.spec
        network = spec["network"] | {"hidden": critic.hidden, "outputs": 1}
        weights = nn.utils.parameters_to_vector(critic.parameters()).numpy(force=True)
        return PolicyData(spec | {"network": network}, self.scaling | {"parameters": weights[None]})

    def _point_at_pieces(self, rollout: RolloutBatch, selection: Selection) -> None:
        """Tell the recurrent networks which pieces their rows are, and how each piece began."""
        method = self.method
        assert selection.lengths is not None
        for role, network in (("actor", method.actor), ("critic", method.critic)):
            copies: Any = (network, method.target_of(network))
            names = [f"{role}/{depth}" for depth in range(len(copies[0].hidden))]
            states = [method.tensor(rollout.first_states[name][selection.pieces]) for name in names]
            for elman in copies:
                elman.read_pieces(selection.lengths.tolist(), states)
