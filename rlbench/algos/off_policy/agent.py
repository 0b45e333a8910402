"""All of a single agent's off-policy learner but its losses, which a paper's file adds."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import flatdim

from rlbench import machine, seeding
from rlbench.algos import learning
from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient import fine_tuning, modules
from rlbench.algos.gradient.explorer import Explorer
from rlbench.algos.gradient.inputs import InputLayout, Kept, Scaling
from rlbench.algos.gradient.model import Model
from rlbench.algos.gradient.weights import Networks
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.experience import Entries, Experience
from rlbench.algos.off_policy.exploration import StepActor
from rlbench.algos.off_policy.learner import Order, SharedLearner
from rlbench.algos.off_policy.replay import frames
from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.algos.off_policy.replay.goals import make_hindsight
from rlbench.algos.off_policy.replay.transitions import transitions
from rlbench.algos.off_policy.settings import TransitionSettings
from rlbench.algos.off_policy.statistics import Statistics, Summary
from rlbench.envs.factory import env_factory
from rlbench.policies.policy import PolicyData
from rlbench.rollout.shaping import Shaping


class AgentLearner(SharedLearner):
    """Networks that explore, and learn from n-step transitions."""

    EXPLORER: ClassVar[type[Explorer]]

    settings: Any
    statistics: Statistics
    compiled: Any = None  # It stands in for autograd where all networks are perceptrons on the CPU.

    @classmethod
    def extra_outputs(cls, setup: Setup, settings: Any) -> int:
        """How many the first network has beyond the policy's."""
        return 0

    @abstractmethod
    def build(self, draw: modules.Initialiser) -> Networks:
        """The first module is the one that acts."""

    @abstractmethod
    def compile(self) -> Any:
        """An object with the same `*_gradient` methods, on arrays."""

    @abstractmethod
    def noise(self, random_share: float) -> tuple[float, ...]:
        """The explorer's arguments for a round with at least this share of random actions."""

    @abstractmethod
    def learn(self, batch: Batch, rng: np.random.Generator) -> Fit:
        """Update the networks once."""

    @classmethod
    def check(cls, setup: Setup, settings: Any) -> None:
        machine.require_memory(
            80 * setup.architecture.size() + 400e6 * settings.schedule.hogwild_workers,
            "model.hidden, algo.actors: this learner",
            "Use smaller layers or fewer actors.",
        )
        Model(setup, cls.extra_outputs(setup, settings))
        if settings.her:
            layout = InputLayout(setup.info.observation_space)
            hindsight = make_hindsight(setup.env, setup.info, layout, settings.her_share)
            goals = np.zeros((5, hindsight.desired.stop - hindsight.desired.start), np.float32)
            hindsight.reward(goals, goals)

    @classmethod
    def entry_bytes(cls, setup: Setup, settings: TransitionSettings) -> int:
        layout = InputLayout(setup.info.observation_space)
        images = len(layout.pixels) + 64 * len(layout.frame_sizes)
        return 8 * len(layout.numbers) + images + 4 * flatdim(setup.info.action_space) + 10

    def __init__(self, setup: Setup, settings: TransitionSettings) -> None:
        self.setup, self.settings, self.layout = (
            setup,
            settings,
            InputLayout(setup.info.observation_space),
        )
        self.model = Model(setup, self.extra_outputs(setup, settings))
        self.hold_updates = settings.hold_updates if setup.model.init_from else 0
        self.networks = self.build(modules.uniform(seeding.generator(setup.seed, "weights")))
        self.statistics = Statistics(len(self.layout.numbers), settings.warmup_steps)
        self.hindsight = None
        if settings.her:
            self.hindsight = make_hindsight(setup.env, setup.info, self.layout, settings.her_share)
        self._ones = np.ones(settings.batch_size, np.float32)

    def actor_and_critics(self, outputs: list[int], draw: modules.Initialiser) -> list[list[Any]]:
        """As two groups for `Networks`, with a critic for each count of outputs."""
        model, hidden = self.model, self.settings.critic_hidden
        actor, actions = model.actor(draw), model.spec["outputs"]
        return [[actor], [model.critic(hidden, actions, n, draw, i) for i, n in enumerate(outputs)]]

    @property
    def release(self) -> float:
        """The share of its learning rate that the actor gets now."""
        return fine_tuning.release(self.updates, self.hold_updates)

    def random_share(self, number: int) -> float:
        """Of the actions in that round. Fine-tuning has its own shares, in place of the warm-up."""
        if self.release < 1:
            return fine_tuning.RANDOM_SHARES[number % len(fine_tuning.RANDOM_SHARES)]
        return 0.0 if self.warm else 1.0

    def acting_weights(self) -> np.ndarray:
        return self.networks.first_weights()

    def policy(self) -> PolicyData:
        return self.model.policy(self.acting_weights()).holding(**self._scaling())

    def order(self, number: int) -> Order:
        arrays = {"parameters": self.acting_weights()[None]} | self._scaling()
        return {"policy": arrays, "noise": self.noise(self.random_share(number))}

    def actor(self, order: Order) -> StepActor:
        env, settings = self.setup.env, self.settings
        return StepActor(
            env_factory(env),
            Shaping.of(env.shaping, self.setup.info.max_steps),
            self.model.wide_policy(order["policy"]),
            self.EXPLORER,
            tuple(order["noise"]),
            settings.gamma,
        )

    def observe(self, experience: Experience) -> None:
        if self.hindsight and experience.entries:
            self.hindsight.check(experience.entries)
        if experience.summary:
            self.statistics.add(Summary(*experience.summary))

    def select(self, entries: Entries, rng: np.random.Generator) -> Entries:
        if self.hindsight and self.settings.her_keep_idle < 1:
            return self.hindsight.thinned(entries, self.settings.her_keep_idle, rng)
        return entries

    @property
    def warm(self) -> bool:
        return self.statistics.warm

    def prepare(self) -> None:
        self._prepared_scaling = self._scaling()
        if self.compiled is None and self.networks.compilable:
            self.compiled = self.compile()

    def update(
        self, replay: Replay, rows: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray | None:
        settings, stored = self.settings, replay.arrays
        steps = transitions(replay, rows, settings.n_step, settings.gamma, self.hindsight, rng)
        batch = Batch(
            self._inputs(steps.inputs, stored.get("frames"), rows),
            steps.actions,
            steps.returns.astype(np.float32),
            steps.discounts,
            self._inputs(steps.next_inputs, stored.get("next_frames"), steps.last_rows),
            self._ones if weights is None else weights,
            stored["next_allowed"].take(steps.last_rows, 0) if "next_allowed" in stored else None,
        )
        if not self.compiled:
            batch = Batch(*(column if column is None else self.fed(column) for column in batch))
        self.last = self.learn(batch, rng)
        if not self.compiled:
            self.last = Fit(*(column.detach().cpu().numpy() for column in self.last))
        return None if weights is None else self.last.errors

    def gaussian(self, rng: np.random.Generator, like: Any) -> Any:
        """Standard normal noise, which is the same on either path and on any device."""
        return self.fed(rng.standard_normal(like.shape, np.float32))

    def fed(self, array: np.ndarray) -> Any:
        """As the path in use takes it."""
        return array if self.compiled else torch.from_numpy(array).to(self.setup.device)

    def metrics(self) -> dict[str, float]:
        error, value = float(self.last.errors.mean()), float(self.last.values.mean())
        learning.check_finite(error, "algo.learning_rate")
        return {"critic_error": error, "value_mean": value, "updates": self.updates}

    def shared_vector(self) -> np.ndarray:
        return self.networks.vector.cpu().numpy()

    def work_in(self, vector: np.ndarray) -> None:
        self.networks.work_in(torch.from_numpy(vector))
        self.compiled = None

    def state(self) -> dict[str, Any]:
        return {
            "vector": self.shared_vector().copy(),
            "targets": self.networks.target_weights.cpu().numpy().copy(),
            "statistics": self.statistics.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.vector.copy_(torch.from_numpy(state["vector"]))
        self.networks.target_weights.copy_(torch.from_numpy(state["targets"]))
        self.statistics.restore(state["statistics"])

    def _scaling(self) -> Scaling:
        if self.setup.model.init_from:  # saved weights keep the statistics that they came with
            return self.model.base.arrays
        return self.layout.scaling(self.statistics.moments) if self.settings.normalise else {}

    def _inputs(self, numbers: np.ndarray, images: np.ndarray | None, rows: np.ndarray) -> Any:
        pixels = None if images is None else frames.pixels_of(images[rows])
        return self.layout.join(Kept(numbers, pixels), self._prepared_scaling)
