"""World Models (Ha and Schmidhuber 2018) as one algorithm: collect, fit, evolve.

Beyond the paper, `model.refit_at` repeats the first two stages with the evolved controller. The
features then change, so the search restarts from the controller that best imitates the old one.
"""

import functools
import math
from typing import Any

import numpy as np

from rlbench import machine, seeding
from rlbench.algos.algorithm import Context, Driver, Setup
from rlbench.algos.evolution.es import EvolutionStrategy, check_search, make_strategy
from rlbench.algos.evolution.fitness import Evaluator, generation_workload
from rlbench.algos.evolution.settings import StrategySettings
from rlbench.algos.workload import Workload
from rlbench.algos.world_models.directions import AlongDirections, whitening
from rlbench.algos.world_models.exploration import Noise, explore
from rlbench.algos.world_models.fitting import Fitting
from rlbench.envs import spaces
from rlbench.errors import InputError
from rlbench.policies import mlp, storage
from rlbench.policies.policy import PolicyData
from rlbench.policies.settings import WorldModelSettings
from rlbench.policies.specs import NetworkSpec
from rlbench.rollout.evaluate import task_label
from rlbench.rollout.shaping import Shaping

RANDOM_STRENGTH = 2.0  # of the noise that plays the first episodes
COLLECTING_TASKS = 4  # at a time, until there are enough frames
FEATURE_FLOOR = 0.3  # times the mean deviation: a dead feature is not blown up
RIDGE = 1e-3


class WorldModelEvolution(Driver):
    """Wraps a strategy. An iteration is a generation, after a new fit if one is due."""

    EVALUATOR, FITTING = Evaluator, Fitting

    @classmethod
    def check(cls, setup: Setup, settings: StrategySettings) -> None:
        check_search(setup, settings)
        model = setup.model
        machine.require_memory(
            2 * model.frames * model.frame_size**2 * setup.architecture.spec["channels"],
            f"model.frames: holding {model.frames:,} frames",
            "Lower model.frames.",
        )
        _check_saved_model(setup)

    @classmethod
    def workload(cls, setup: Setup, settings: StrategySettings) -> Workload:
        return generation_workload(setup, settings)

    def __init__(self, context: Context, settings: StrategySettings) -> None:
        self.context, self.settings, setup = context, settings, context.setup
        self.model: WorldModelSettings = setup.model
        self.architecture = setup.architecture
        spec = self.architecture.spec
        self.blank = PolicyData.describe("world_model", setup.env, setup.info, **spec)
        self.evaluator = self.EVALUATOR(context, settings)
        self.search: EvolutionStrategy | None = None
        self.fits = 0
        self.collected: list[dict[str, np.ndarray]] = []
        self.fitting: Any = None
        self.unreported: dict[str, Any] = {}  # the last fit's metrics, for the next row
        if source := self.model.init_from or self.model.pretrained:
            arrays = dict(storage.read(source).arrays)
            saved = arrays.pop("parameters")[0].astype(float)
            if not self.model.memory:
                arrays = _without_memory(arrays, self.model.latent)
            self._start_search(arrays, saved if self.model.init_from else self._fresh_controller())

    def step(self) -> dict[str, Any]:
        refits = set() if self.model.pretrained else set(self.model.refit_at)
        due = sum(self.evaluator.generation >= start for start in (0, *refits))
        if self.fits < due:
            self._fit()
        assert self.search
        metrics = self.search.step()
        extra, self.unreported = self.unreported, {}
        return metrics | extra | {"steps": metrics["steps"] + extra.get("steps", 0)}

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
        self.collected = [_upgraded(part) for part in state["collected"]]
        self.unreported = state["unreported"]
        if state["fitting"]:
            self._begin_fitting()
            self.fitting.restore(state["fitting"])

    def _fit(self) -> Any:
        """Begin a search on newly fitted features. Returns the finished fitting."""
        if self.fitting is None:
            self._collect()
            self._begin_fitting()
        features, data = self.fitting.run(), self.collected[0]
        mean, scale = standardising(features, self.model.latent)
        features, controller = (features - mean) * scale, self._fresh_controller()
        if self.search:
            spec = self.blank.spec["controller"]
            controller = imitate(spec, controller, features, data["outputs"])
        scaling = {"feature_mean": mean, "feature_scale": scale}
        mixing = whitening(features) if self.model.whiten_search else None
        self._start_search(self.fitting.arrays() | scaling, controller, mixing)
        losses = {f"train/{part}_loss": loss for part, loss in self.fitting.losses.items()}
        self.unreported = {"steps": int(data["lengths"].sum()), **losses}
        fitting, self.collected, self.fitting = self.fitting, [], None
        return fitting

    def _collect(self) -> None:
        context, workers = self.context, self.context.workers
        strength = self.model.exploration if self.search else RANDOM_STRENGTH
        noise = Noise(strength, self.model.exploration_smoothing)
        arguments = (workers.env, context.launcher.share(self.policy()), noise)
        lanes = min(workers.lanes_per_task, 16)
        while self._share_collected() < 1:
            first, (count, shaping) = len(self.collected), self._wave(COLLECTING_TASKS * lanes)
            seeds = seeding.training_seeds(context.setup.seed, f"frames {self.fits}", first, count)
            calls = [
                (task_label("collecting", index, part), (*arguments, shaping, part))
                for index, part in enumerate(np.split(seeds, range(lanes, count, lanes)), first)
            ]
            self.collected += context.launcher.map(explore, calls)
            context.pause("collecting frames", min(self._share_collected(), 1))
        self.collected = [spaces.concatenate(self.collected)]

    def _wave(self, most: int) -> tuple[int, Shaping]:
        """How many episodes to collect next, and how to cut them."""
        return most, self.context.workers.shaping

    def _share_collected(self) -> float:
        return sum(len(part["frames"]) for part in self.collected) / self.model.frames

    def _begin_fitting(self) -> None:
        spec, previous = self.architecture.spec, self.search.base.arrays if self.search else {}
        self.fitting = self.FITTING(self.context, spec, self.collected[0], self.fits, previous)

    def _fresh_controller(self) -> np.ndarray:
        parameters: np.ndarray = self.architecture.initial(self.context.setup.seed)
        return parameters

    def _start_search(
        self, world: dict[str, np.ndarray], mean: np.ndarray, mixing: np.ndarray | None = None
    ) -> EvolutionStrategy:
        seed = seeding.derive(self.context.setup.seed, "search", self.fits)
        make = functools.partial(make_strategy, self.settings, seed=seed)
        shapes = mlp.layer_shapes(self.blank.spec["controller"])
        directions = self.model.output_directions
        free = not (directions or self.model.whiten_search)
        strategy = make(mean) if free else AlongDirections(make, mean, shapes, directions, mixing)
        # Candidates encode on the run's device. The policy that is saved names none.
        base = PolicyData(self.blank.spec | {"device": self.context.setup.device}, world)
        self.search = EvolutionStrategy(self.evaluator, strategy, base, self.settings.averaging)
        self.fits += 1
        return self.search


def standardising(features: np.ndarray, latent: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and scale of (z, h). However wide h is, it gets no more variance in all than z."""
    std = features.std(axis=0, dtype=float)
    for part in filter(len, np.split(std, [latent])):
        part.clip(max(FEATURE_FLOOR * part.mean(), 1e-6), out=part)
        part *= math.sqrt(max(len(part) / latent, 1))
    return features.mean(axis=0, dtype=float).astype("f4"), (1 / std).astype("f4")


def imitate(
    spec: NetworkSpec, parameters: np.ndarray, features: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    """`parameters` with the last layer set, by ridge regression, to give `outputs`."""
    *hidden, last = mlp.layer_shapes(spec)
    inputs, start = np.c_[features.astype(float), np.ones(len(features))], 0
    for shape in hidden:
        layer = parameters[start : start + math.prod(shape)].reshape(shape)
        inputs, start = np.c_[np.tanh(inputs @ layer), inputs[:, -1]], start + layer.size
    gram = inputs.T @ inputs + RIDGE * len(inputs) * np.eye(last[0])
    return np.concatenate([parameters[:start], np.linalg.solve(gram, inputs.T @ outputs).ravel()])


def _check_saved_model(setup: Setup) -> None:
    model, info, spec = setup.model, setup.info, setup.architecture.spec
    if model.init_from and model.pretrained:
        raise InputError("model.pretrained: model.init_from brings a world model too. Give one.")
    key = "model.init_from" if model.init_from else "model.pretrained"
    if source := model.init_from or model.pretrained:
        saved = storage.read(source)
        if saved.spec["kind"] != "world_model":
            raise InputError(f"{key}: {source} holds no world model.")
        saved.check_fits(info, key)
        # A new controller may differ from the saved one, and may leave the memory unused.
        free = () if model.init_from else ("controller", *(() if model.memory else ("memory",)))
        made = saved.spec
        if differing := [name for name in spec if name not in free and made[name] != spec[name]]:
            theirs, ours = (", ".join(f"{n}={of[n]}" for n in differing) for of in (made, spec))
            raise InputError(
                f"{key}: the saved model has {theirs}, and this run has {ours}. "
                "Give this run the saved model's values, as model.KEY=VALUE."
            )


def _upgraded(part: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Older checkpoints call the coming rewards `outlooks`, or lack what they did not use."""
    zeros = np.zeros(len(part["frames"]), np.float32)
    return {
        "coming_rewards": part.pop("outlooks", zeros),
        "rewards": zeros,
        "ended": zeros > 0,
    } | part


def _without_memory(arrays: dict[str, np.ndarray], latent: int) -> dict[str, np.ndarray]:
    vision = {name: array for name, array in arrays.items() if name.startswith("vision.")}
    return vision | {name: arrays[name][:latent] for name in ("feature_mean", "feature_scale")}
