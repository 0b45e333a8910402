"""All of a single agent's on-policy learner but its loss: values, advantages, epochs and state."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box

from rlbench import machine, seeding
from rlbench.algos import learning
from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient import fine_tuning
from rlbench.algos.gradient.inputs import InputLayout, Kept, Scaling
from rlbench.algos.gradient.model import Model
from rlbench.algos.gradient.modules import Free, orthogonal
from rlbench.algos.gradient.weights import Networks
from rlbench.algos.on_policy.advantages import gae, scaled
from rlbench.algos.on_policy.experience import Round, SamplingActor
from rlbench.algos.on_policy.learner import Learner
from rlbench.algos.on_policy.minibatches import Losses, Minibatch, deal
from rlbench.algos.on_policy.settings import AgentSettings
from rlbench.envs import spaces
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import PolicyData
from rlbench.rollout.shaping import Shaping

POLICY_GAIN, VALUE_GAIN = 0.01, 1.0  # of the last layers' first weights
CALMER = 0.3  # A saved policy starts with this share of `initial_std`, to stay near its own course.


class AgentLearner(Learner):
    """An actor and a separate critic, which go over each round for some epochs."""

    settings: Any

    @abstractmethod
    def gradient(self, batch: Minibatch) -> Losses:
        """Set the gradient of all networks."""

    @abstractmethod
    def compile(self) -> Any:
        """An object with the same `gradient`, on arrays, and the compiled `critic`."""

    @classmethod
    def check(cls, setup: Setup, settings: AgentSettings) -> None:
        layout = InputLayout(setup.info.observation_space)
        steps = settings.steps + settings.lanes * (setup.info.max_steps or 0)
        machine.require_memory(
            80 * setup.architecture.size()
            + settings.actors * steps * (16 * len(layout.numbers) + 4 * len(layout.pixels) + 100),
            "algo.actors, algo.steps, algo.lanes: a round",
            "Lower one of them, or use a smaller model.",
        )
        Model(setup)

    def __init__(self, setup: Setup, settings: AgentSettings) -> None:
        self.setup, self.settings, self.model = setup, settings, Model(setup)
        self.layout = InputLayout(setup.info.observation_space)
        self.recurrent = setup.model.capabilities.recurrent
        self.hold_rounds = settings.hold_rounds if setup.model.init_from else 0

        rng, std = seeding.generator(setup.seed, "weights"), settings.initial_std
        actor = self.model.actor(orthogonal(rng, POLICY_GAIN))
        critic = self.model.critic(settings.critic_hidden, 0, 1, orthogonal(rng, VALUE_GAIN), 0)
        gaussians = self.model.spec["outputs"] * isinstance(setup.info.action_space, Box)
        self.log_std = Free([math.log(std * (CALMER if self.hold_rounds else 1))] * gaussians)
        self.networks = Networks([[actor, self.log_std], [critic]], setup.device)
        self.compiled = self.compile() if self.networks.compilable else None

        self.input_moments = Moments.empty(len(self.layout.numbers))
        self.return_moments = Moments.empty(1)
        self.steps = self.rounds = 0

    def policy(self) -> PolicyData:
        return self.model.policy(self.networks.first_weights()).holding(**self._scaling())

    def behaviour(self) -> SamplingActor:
        shaping = Shaping.of(self.setup.env.shaping, self.setup.info.max_steps)
        return SamplingActor(self.policy(), self.log_std.values.numpy(force=True).copy(), shaping)

    @np.errstate(all="ignore")  # Divergence is reported below.
    def learn(
        self, digests: list[Any], rng: np.random.Generator, pause: Callable[[], None]
    ) -> dict[str, float]:
        settings, scaling = self.settings, self._scaling()
        played = Round(*spaces.concatenate([tuple(own) for own, _ in digests]))
        lengths = np.diff(np.flatnonzero(played.steps_left == 1), prepend=-1)
        advantages, returns = self._estimate(played, lengths, scaling)

        self.rounds += 1
        reports = []
        for _ in range(settings.epochs):
            for rows, episodes in deal(lengths, settings.batch_size, self.recurrent, rng):
                steps = {name: column.take(rows, axis=0) for name, column in played.steps.items()}
                inputs = self.layout.join(Kept(steps.pop("numbers"), steps.pop("pixels")), scaling)
                steps |= {
                    "inputs": inputs,
                    "advantages": advantages[rows],
                    "returns": returns[rows],
                }
                fed = {name: self._fed(column) for name, column in steps.items()}
                reports.append(self._update(Minibatch(**fed, lengths=episodes)))
                pause()

        self.steps += len(returns)
        for _, moments in digests:
            self.input_moments = self.input_moments.merged(Moments(*moments))
        means = Losses(*np.mean(reports, axis=0).tolist())
        learning.check_finite(means.policy_loss + means.value_loss, "algo.learning_rate")
        return means._asdict()

    def outputs(self, module: torch.nn.Module, inputs: Any, lengths: list[int] | None) -> Any:
        return module(inputs, lengths) if self.recurrent else module(inputs)

    def state(self) -> dict[str, Any]:
        return {
            "vector": self.networks.vector.cpu().numpy().copy(),
            "moments": [tuple(self.input_moments), tuple(self.return_moments)],
            "counts": [self.steps, self.rounds],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.vector.copy_(torch.from_numpy(state["vector"]))
        self.input_moments, self.return_moments = (Moments(*own) for own in state["moments"])
        self.steps, self.rounds = state["counts"]

    def _update(self, batch: Minibatch) -> Losses:
        settings, (actor_adam, critic_adam) = self.settings, self.networks.adams
        losses: Losses = (self.compiled or self).gradient(batch)
        self.networks.clip_gradient(settings.max_gradient_norm)
        rate = settings.rate_after(self.steps)
        actor_adam.step(rate * fine_tuning.release(self.rounds, self.hold_rounds))
        critic_adam.step(rate)
        return losses

    def _estimate(
        self, played: Round, lengths: np.ndarray, scaling: Scaling
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each step's advantage, normalised over the round, and the critic's target."""
        settings, rewards, steps_left = self.settings, played.rewards, played.steps_left
        if settings.scale_rewards:
            rewards, self.return_moments = scaled(
                rewards, steps_left, settings.gamma, self.return_moments
            )

        # The critic reads each episode with its final observation at the end.
        ends, seen = lengths.cumsum(), Kept(played.steps["numbers"], played.steps["pixels"])
        seen = Kept(
            *(np.insert(a, ends, b, axis=0) for a, b in zip(seen, played.final, strict=True))
        )
        values, finals = self._values(seen, lengths + 1, scaling), ends + np.arange(len(ends))
        values, last_values = np.delete(values, finals), values[finals] * ~played.terminated
        found = gae(rewards, values, last_values, steps_left, settings.gamma, settings.gae_lambda)
        return (found - found.mean()) / (found.std() + 1e-8), found + values

    @torch.no_grad()
    def _values(self, seen: Kept, lengths: np.ndarray, scaling: Scaling) -> np.ndarray:
        values = np.empty(len(seen.numbers), np.float32)
        order = np.random.default_rng(0)  # It has no bearing on the values.
        for rows, episodes in deal(lengths, self.settings.batch_size, self.recurrent, order):
            inputs = self._fed(self.layout.join(Kept(*spaces.take(seen, rows)), scaling))
            if self.compiled:
                values[rows] = self.compiled.critic(inputs)[:, 0]
            else:
                values[rows] = self.outputs(self.networks.online[2], inputs, episodes)[:, 0].cpu()
        return values

    def _fed(self, array: np.ndarray) -> Any:
        """As the path in use takes it."""
        return array if self.compiled else torch.from_numpy(array).to(self.setup.device)

    def _scaling(self) -> Scaling:
        if self.setup.model.init_from:  # saved weights keep the statistics that they came with
            return self.model.base.arrays
        return self.layout.scaling(self.input_moments) if self.settings.normalise else {}
