"""A single agent under the off-policy driver: a public learner, and the parts that serve it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import flatdim

from rlbench import registry
from rlbench.algos import learning
from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient.diagnostics import explained_variance
from rlbench.algos.gradient.inputs import InputLayout
from rlbench.algos.gradient.learner import chosen_class, make_learner
from rlbench.algos.gradient.rewards import horizon
from rlbench.algos.off_policy.base import ReplayLearner
from rlbench.algos.off_policy.batch import Fit
from rlbench.algos.off_policy.batches import Batches
from rlbench.algos.off_policy.experience import Entries, Experience
from rlbench.algos.off_policy.exploration import EpsilonGreedy, StepActor
from rlbench.algos.off_policy.learner import Order, SharedLearner
from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.algos.off_policy.replay.goals import make_hindsight
from rlbench.algos.off_policy.replay.transitions import Hindsight, transitions
from rlbench.algos.off_policy.settings import TransitionSettings
from rlbench.algos.off_policy.statistics import Statistics, Summary
from rlbench.algos.off_policy.survey import survey
from rlbench.envs.factory import env_factory
from rlbench.policies.features import scaling_in
from rlbench.policies.normaliser import Scaling
from rlbench.policies.policy import PolicyData
from rlbench.rollout.shaping import Shaping
from rlbench.system import machine

SURVEY_EVERY = 500  # updates
RUN_NUMBERS = 2**17  # Batches are made together until their inputs hold so many numbers.


class Agent(SharedLearner):
    """Sends a learner's policy out to explore, and feeds it batches of n-step transitions."""

    statistics: Statistics
    _batches: Batches  # under the statistics as `prepare` found them
    _fit: Fit  # of the last update

    @classmethod
    def check(cls, setup: Setup, settings: TransitionSettings) -> None:
        machine.require_memory(
            80 * setup.architecture.size() + 400e6 * settings.schedule.hogwild_workers,
            "model.hidden, algo.actors: this learner",
            "Use smaller layers or fewer actors.",
        )
        chosen_class(_built_in(settings), settings).check(setup, settings)
        hindsight = _hindsight(setup, settings, InputLayout(setup.info.observation_space))
        _goal_value(hindsight, settings.gamma)  # This tries the task's reward function.

    @classmethod
    def idle_keys(cls, setup: Setup, settings: TransitionSettings) -> dict[str, str]:
        idle = settings.idle_keys(fine_tuning=setup.model.init_from is not None)
        return {f"algo.{key}": reason for key, reason in idle.items()}

    @classmethod
    def entry_bytes(cls, setup: Setup, settings: TransitionSettings) -> int:
        layout = InputLayout(setup.info.observation_space)
        images = len(layout.pixels) + 64 * len(layout.frame_sizes)
        return 2 * layout.number_bytes + images + 4 * flatdim(setup.info.action_space) + 22

    def __init__(self, setup: Setup, settings: TransitionSettings) -> None:
        self.setup = setup
        self.settings = settings
        self.learner = make_learner(_built_in(settings), setup, settings)
        self.model = self.learner.policy_model
        self.layout = InputLayout(setup.info.observation_space)
        self.hindsight = _hindsight(setup, settings, self.layout)
        self.statistics = Statistics(
            settings, self.layout.features.empty(), _goal_value(self.hindsight, settings.gamma)
        )
        self.updates_at_once = max(RUN_NUMBERS // (settings.batch_size * self.layout.size), 1)
        self._reported: dict[str, float] = {}  # The last of each number that not every update has.

    def policy(self) -> PolicyData:
        return self.learner.policy().holding(**self._scaling())

    def order(self, number: int) -> Order:
        learner = self.learner
        random_share = learner.fine_tuning.random_share(self.updates, number)
        if random_share is None:
            random_share = 0.0 if self.warm else 1.0
        return {
            "policy": learner.acting_policy().arrays | self._scaling(),
            "noise": learner.explorer_arguments(random_share, self.statistics.steps),
        }

    def actor(self, order: Order) -> StepActor:
        env = self.setup.env
        return StepActor(
            env=env_factory(env),
            shaping=Shaping.of(env.shaping, self.setup.info.max_steps),
            policy=PolicyData(self.model.wide_spec, order["policy"]),
            explorer_class=self.learner.EXPLORER,
            explorer_arguments=tuple(order["noise"]),
        )

    def round_metrics(self, order: Order) -> dict[str, float]:
        return {"epsilon": order["noise"][0]} if self.learner.EXPLORER is EpsilonGreedy else {}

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
        self._batches = Batches(self.layout, self._scaling(), self.statistics.units)
        self.learner.prepare(self.statistics)

    def update(
        self, replay: Replay, rows: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray | None:
        settings = self.settings
        learner = self.learner
        count = len(rows) // settings.batch_size
        learner.updates = self.updates - count
        learner.rng = rng
        steps = transitions(replay, rows, settings.n_step, settings.gamma, self.hindsight, rng)
        batch = self._batches.make(replay, rows, steps, weights)
        self._fit = learner.update_in_turn(batch, count)
        if (self.updates - 1) % SURVEY_EVERY < count:
            self._reported |= survey(learner, replay, self._batches)
        return None if weights is None else self._fit.errors

    def metrics(self) -> dict[str, float]:
        values, targets, _ = self._fit
        units = self.statistics.units
        error = float(np.abs(values - targets).mean()) * units.deviation
        learning.check_finite(error, "algo.learning_rate")
        self._reported |= self.learner.take_logged()
        own = {
            "critic_error": error,
            "value_mean": units.raw_values(float(values.mean())),
            "explained_variance": explained_variance(values, targets),
            "updates": self.updates,
        }
        return own | self.learner.metrics() | self._reported

    def review(self, metrics: dict[str, float], warn: Callable[[str], None]) -> None:
        self.learner.review(metrics, self.statistics, warn)

    def shared_vector(self) -> np.ndarray:
        return self.learner.networks.vector.numpy(force=True)

    def work_in(self, vector: np.ndarray) -> None:
        self.learner.networks.work_in(torch.from_numpy(vector))
        self.learner.choose_twin()

    def state(self) -> dict[str, Any]:
        own = {"statistics": self.statistics.state(), "reported": dict(self._reported)}
        return self.learner.state() | own

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state)
        self.statistics.restore(state["statistics"])
        self._reported = dict(state["reported"])

    def _scaling(self) -> Scaling:
        if self.setup.model.init_from:  # Saved weights keep the statistics that they came with.
            return scaling_in(self.model.base.arrays)
        if not self.settings.normalise:
            return {}
        return self.layout.features.scaling(self.statistics.moments)


def _built_in(settings: TransitionSettings) -> type[ReplayLearner]:
    built_in: type[ReplayLearner] = registry.implementation("algo", settings.family)
    return built_in


def _hindsight(setup: Setup, settings: TransitionSettings, layout: InputLayout) -> Hindsight | None:
    if not settings.her:
        return None
    return make_hindsight(setup.env, setup.info, layout, settings.her_share)


def _goal_value(hindsight: Hindsight | None, gamma: float) -> float | None:
    """Return the value of a step that reaches the goal, where the episode ends or else stays."""
    if hindsight is None:
        return None
    goals = np.zeros((5, hindsight.desired.stop - hindsight.desired.start), np.float32)
    reward = float(np.nan_to_num(hindsight.reward(goals, goals)[0], posinf=0, neginf=0))
    return reward if hindsight.reached else reward * horizon(gamma)
