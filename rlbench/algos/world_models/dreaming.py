"""Learning inside the dream (Ha and Schmidhuber 2018), in rounds that alternate with collecting."""

import functools
import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from rlbench.algos.algorithm import Context, Setup
from rlbench.algos.evolution.es import make_strategy, wanted_behaviour
from rlbench.algos.evolution.fitness import Evaluator, Scores
from rlbench.algos.evolution.settings import StrategySettings
from rlbench.algos.workload import Workload
from rlbench.algos.world_models.dream import Dream
from rlbench.algos.world_models.dream_fitting import DreamFitting
from rlbench.algos.world_models.pipeline import WorldModelEvolution
from rlbench.envs import spaces
from rlbench.envs.batch import EnvFactory
from rlbench.envs.descriptors import Behaviour
from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData
from rlbench.policies.world_model.layers import Arrays
from rlbench.rollout.evaluate import Candidates, RolloutWorkers
from rlbench.rollout.shaping import Shaping

LANES = 256  # dreams in one task


class DreamEvaluator(Evaluator):
    """Scores the controllers alone, inside the world model that they come with."""

    starts: Arrays | None = None

    def __call__(
        self, base: PolicyData, candidates: Candidates, behaviour: Behaviour | None = None
    ) -> Scores:
        assert self.starts
        model = self.context.setup.model
        spec = base.spec
        horizon = math.ceil((model.dream_length or _longest(self.context)) / model.action_repeat)
        world = {name: a for name, a in base.arrays.items() if not name.startswith("vision.")}
        arguments = world, self.starts, spec["action_space"], model.temperature, horizon
        dream = EnvFactory(functools.partial(Dream, *arguments))
        self.workers = RolloutWorkers(self.context.launcher, dream, LANES)
        features = spaces.to_json(Box(-np.inf, np.inf, (spec["controller"]["inputs"],)))
        alone = {"kind": "network", "network": spec["controller"], "observation_space": features}
        return super().__call__(PolicyData(spec | alone, {}), candidates)


class DreamEvolution(WorldModelEvolution):
    """An iteration is a round: collect real steps, fit the model, and evolve inside it."""

    EVALUATOR = DreamEvaluator
    FITTING = DreamFitting
    evaluator: DreamEvaluator

    @classmethod
    def check(cls, setup: Setup, settings: StrategySettings) -> None:
        for key in ("memory", "memory_updates"):
            if not getattr(setup.model, key):
                raise InputError(f"model.{key}: must be above 0, since a dream runs on the memory.")
        for key in ("pretrained", "refit_at"):
            if getattr(setup.model, key):
                raise InputError(
                    f"model.{key}: does not apply to a dream, which fits its model in every round. "
                    "See model.dream_generations and model.init_from."
                )
        super().check(setup, settings)
        if settings.built_to_check:
            strategy = make_strategy(settings, setup.architecture.initial(0), 0)
            if wanted_behaviour(strategy, setup):
                raise InputError("model.dream: has no descriptors, which this strategy asks for.")

    @classmethod
    def idle_keys(cls, setup: Setup, settings: StrategySettings) -> dict[str, str]:
        idle = super().idle_keys(setup, settings)
        idle["algo.double_steps_at"] = "a dream lasts model.dream_length steps"
        if setup.env.shaping.cut_step_reward:
            idle["env.shaping.cut_step_reward"] = "no dream is cut short"
        return idle

    @classmethod
    def workload(cls, setup: Setup, settings: StrategySettings) -> Workload:
        episodes = super().workload(setup, settings).episodes
        return Workload(math.ceil(episodes / LANES), "algo.population")

    def __init__(self, context: Context, settings: StrategySettings) -> None:
        super().__init__(context, settings)
        self.generations = 0  # of this round
        self.dream_steps = 0

    def step(self) -> dict[str, Any]:
        """Play one round. Its metrics are those of its last generation, but for the real steps."""
        if self.evaluator.starts is None:
            self.evaluator.starts = self._fit().starts()
        assert self.search
        while self.generations < self.model.dream_generations:
            self.context.pause("dreaming", self.generations / self.model.dream_generations)
            metrics = self.search.step()
            self.dream_steps += metrics["steps"] * self.model.action_repeat
            self.generations += 1
        self.evaluator.starts = None
        self.generations = 0
        return metrics | self.unreported | {"train/dream_steps": self.dream_steps}

    def state(self) -> dict[str, Any]:
        dream = {
            "starts": self.evaluator.starts,
            "generations": self.generations,
            "steps": self.dream_steps,
        }
        return super().state() | {"dream": dream}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.evaluator.starts = state["dream"]["starts"]
        self.generations = state["dream"]["generations"]
        self.dream_steps = state["dream"]["steps"]

    def _wave(self, most: int) -> tuple[int, Shaping]:
        """Collect no more than the round has left, so that a budget of whole rounds is kept."""
        left = self._steps_left()
        longest = min(_longest(self.context), left)
        shaping = self.context.workers.shaping._replace(max_steps=float(longest))
        return min(most, left // longest), shaping

    def _share_collected(self) -> float:
        return 1 - self._steps_left() / (self.model.frames * self.model.action_repeat)

    def _steps_left(self) -> int:
        taken = sum(int(part["lengths"].sum()) for part in self.collected)
        return self.model.frames * self.model.action_repeat - taken


def _longest(context: Context) -> int:
    """Return the steps that a training episode can have."""
    return int(context.workers.shaping.horizon) or context.setup.info.episode_bound
