"""World Models (Ha and Schmidhuber 2018) as one algorithm: collect, fit, evolve.

Beyond the paper, `model.refit_at` repeats the first two stages with the evolved controller. The
features then change, so the search restarts from the controller that best imitates the old one.
"""

import functools
from typing import Any

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context, Driver, Setup
from rlbench.algos.evolution import fitness
from rlbench.algos.evolution.es import EvolutionStrategy, check_search, make_strategy
from rlbench.algos.evolution.settings import StrategySettings
from rlbench.algos.evolution.strategy import Strategy
from rlbench.algos.workload import Workload
from rlbench.algos.world_models.checks import check_world_model, idle_model_keys
from rlbench.algos.world_models.controller import imitate, standardising
from rlbench.algos.world_models.directions import AlongDirections, whitening
from rlbench.algos.world_models.exploration import Noise, explore
from rlbench.algos.world_models.fitting import Fitting
from rlbench.envs import spaces
from rlbench.policies import mlp, storage
from rlbench.policies.policy import PolicyData
from rlbench.policies.settings import WorldModelSettings
from rlbench.policies.world_model.layers import Arrays
from rlbench.rollout.evaluate import task_label
from rlbench.rollout.shaping import Shaping

RANDOM_STRENGTH = 2.0  # of the noise that plays the first episodes
COLLECTING_TASKS = 4  # at a time, until there are enough frames
COLLECTING_LANES = 16  # in each of those, at most


class WorldModelEvolution(Driver):
    """Wraps a strategy. An iteration is a generation, after a new fit if one is due."""

    EVALUATOR = fitness.Evaluator
    FITTING = Fitting

    @classmethod
    def check(cls, setup: Setup, settings: StrategySettings) -> None:
        check_search(setup, settings)
        check_world_model(setup)

    @classmethod
    def idle_keys(cls, setup: Setup, settings: StrategySettings) -> dict[str, str]:
        idle = settings.idle_keys() | idle_model_keys(setup.model)
        if settings.normalise:
            idle["algo.normalise"] = "a world model scales its pixels and its features itself"
        return idle

    @classmethod
    def workload(cls, setup: Setup, settings: StrategySettings) -> Workload:
        return fitness.generation_workload(setup, settings)

    def __init__(self, context: Context, settings: StrategySettings) -> None:
        setup = context.setup
        self.context = context
        self.settings = settings
        self.model: WorldModelSettings = setup.model
        self.architecture = setup.architecture
        spec = self.architecture.spec
        self.blank = PolicyData.describe("world_model", setup.env, setup.info, **spec)
        self.evaluator = self.EVALUATOR(context, settings)
        self.search: EvolutionStrategy | None = None  # on the features of the latest fit
        self.fits = 0  # A saved model counts as one.
        self.collected: list[Arrays] = []  # for the next fit
        self.fitting: Fitting | None = None  # the fit under way
        self.unreported: dict[str, Any] = {}  # the last fit's metrics, for the next row
        if source := self.model.init_from or self.model.pretrained:
            self._start_from(storage.read(source))

    def step(self) -> dict[str, Any]:
        """Play one generation. The steps of any collecting before it count as its own."""
        if self._fit_is_due():
            self._fit()
        elif self.evaluator.generation == 0:
            self._whiten_saved_features()
        assert self.search
        metrics = self.search.step()
        steps = metrics["steps"] + self.unreported.get("steps", 0)
        metrics |= self.unreported | {"steps": steps}
        self.unreported = {}
        return metrics

    def policy(self) -> PolicyData:
        return self.blank.holding(**self.search.policy().arrays) if self.search else self.blank

    def state(self) -> dict[str, Any]:
        return {
            "fits": self.fits,
            "world": self.search and self.search.base.arrays,
            "search": self.search and self.search.state(),
            "collected": self.collected,
            "fitting": self.fitting and self.fitting.state(),
            "unreported": self.unreported,
        }

    def restore(self, state: dict[str, Any]) -> None:
        if state["search"]:
            self.fits = state["fits"] - 1  # as it was when that search began, and took its seed
            self._start_search(state["world"], self._fresh_controller()).restore(state["search"])
        self.collected = state["collected"]
        self.unreported = state["unreported"]
        if state["fitting"]:
            self.fitting = self._new_fitting()
            self.fitting.restore(state["fitting"])

    def _start_from(self, saved: PolicyData) -> None:
        world = dict(saved.arrays)
        controller = world.pop("parameters")[0].astype(float)
        if not self.model.memory:
            world = _without_memory(world, self.model.latent)
        self._start_search(world, controller if self.model.init_from else self._fresh_controller())

    def _fit_is_due(self) -> bool:
        refits = set() if self.model.pretrained else set(self.model.refit_at)
        return self.fits < sum(self.evaluator.generation >= start for start in (0, *refits))

    def _fit(self) -> Any:
        """Begin a search on newly fitted features, and return the finished fitting."""
        if self.fitting is None:
            self._collect()
            self.fitting = self._new_fitting()
        fitting = self.fitting
        features = fitting.run()
        mean, scale = standardising(features, self.model.latent)
        features = (features - mean) * scale

        controller = self._fresh_controller()
        if self.search:
            spec = self.blank.spec["controller"]
            controller = imitate(spec, controller, features, fitting.data["outputs"])
        world = fitting.arrays() | {"feature_mean": mean, "feature_scale": scale}
        mixing = whitening(features) if self.model.whiten_search else None
        self._start_search(world, controller, mixing)
        self._end_fitting(fitting)
        return fitting

    def _whiten_saved_features(self) -> None:
        """Measure a saved model's features on new frames, if the search is to be whitened."""
        assert self.search
        strategy = self.search.strategy
        if not isinstance(strategy, AlongDirections) or strategy.mixing is not None:
            return
        if self.model.whiten_search:
            self._collect()
            fitting = self._new_fitting()
            world = self.search.base.arrays
            features = (fitting.features() - world["feature_mean"]) * world["feature_scale"]
            strategy.mixing = whitening(features)
            self._end_fitting(fitting)

    def _collect(self) -> None:
        """Play until there are `model.frames` frames, and join them into one part."""
        context = self.context
        strength = self.model.exploration if self.search else RANDOM_STRENGTH
        noise = Noise(strength, self.model.exploration_smoothing)
        player = (context.workers.env, context.launcher.share(self.policy()), noise)
        lanes = min(context.workers.lanes_per_task, COLLECTING_LANES)
        while self._share_collected() < 1:
            done = len(self.collected)
            count, shaping = self._wave(COLLECTING_TASKS * lanes)
            seeds = seeding.training_seeds(context.setup.seed, f"frames {self.fits}", done, count)
            calls = [
                (task_label("collecting", index, part), (*player, shaping, part))
                for index, part in enumerate(np.split(seeds, range(lanes, count, lanes)), done)
            ]
            self.collected += context.launcher.map(explore, calls)
            context.pause("collecting frames", min(self._share_collected(), 1))
        self.collected = [spaces.concatenate(self.collected)]

    def _wave(self, most: int) -> tuple[int, Shaping]:
        """Return how many episodes to collect next, and how to cut them."""
        return most, self.context.workers.shaping

    def _share_collected(self) -> float:
        return sum(len(part["frames"]) for part in self.collected) / self.model.frames

    def _new_fitting(self) -> Fitting:
        previous = self.search.base.arrays if self.search else {}
        spec = self.architecture.spec
        return self.FITTING(self.context, spec, self.collected[0], self.fits, previous)

    def _end_fitting(self, fitting: Fitting) -> None:
        losses = {f"train/{part}_loss": loss for part, loss in fitting.losses.items()}
        self.unreported = {"steps": int(fitting.data["lengths"].sum()), **losses}
        self.collected = []
        self.fitting = None

    def _fresh_controller(self) -> np.ndarray:
        parameters: np.ndarray = self.architecture.initial(self.context.setup.seed)
        return parameters

    def _start_search(
        self, world: Arrays, controller: np.ndarray, mixing: np.ndarray | None = None
    ) -> EvolutionStrategy:
        """Begin a search around this controller, on the features of this world model."""
        seed = seeding.derive(self.context.setup.seed, "search", self.fits)
        make = functools.partial(make_strategy, self.settings, seed=seed)
        directions = self.model.output_directions
        strategy: Strategy
        if directions or self.model.whiten_search:
            shapes = mlp.layer_shapes(self.blank.spec["controller"])
            strategy = AlongDirections(make, controller, shapes, directions, mixing)
        else:
            strategy = make(controller)
        # Candidates encode on the run's device. The policy that is saved names none.
        base = PolicyData(self.blank.spec | {"device": self.context.setup.device}, world)
        self.search = EvolutionStrategy(self.evaluator, strategy, base, self.settings.averaging)
        self.fits += 1
        return self.search


def _without_memory(arrays: Arrays, latent: int) -> Arrays:
    vision = {name: array for name, array in arrays.items() if name.startswith("vision.")}
    return vision | {name: arrays[name][:latent] for name in ("feature_mean", "feature_scale")}
