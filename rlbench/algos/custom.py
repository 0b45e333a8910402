"""The user's own Algorithm class, named by `algo._target_`."""

import contextlib
import copy
import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Algorithm, Context, Driver, Setup
from rlbench.algos.problem import Problem
from rlbench.algos.settings import NETWORKS, AlgoSettings, Capabilities
from rlbench.algos.start import network_start
from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes, round_metrics
from rlbench.usercode import arguments, lookup


@dataclass(frozen=True)
class CustomSettings(AlgoSettings):
    """The user's class, and the keys for its constructor."""

    target: str
    kwargs: dict[str, Any]

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(NETWORKS, recurrent=True)


class Custom(Driver):
    """Counts a user's algorithm's episodes, and keeps its state from before each step."""

    @classmethod
    def check(cls, setup: Setup, settings: CustomSettings) -> None:
        factory = lookup.locate(settings.target, "algo._target_")
        lookup.check_arguments(functools.partial(factory, None), settings.kwargs, "algo")
        network_start(setup)

    def __init__(self, context: Context, settings: CustomSettings) -> None:
        self.problem, factory = Problem(context), lookup.locate(settings.target, "algo._target_")
        self._torch_seed = seeding.derive(context.setup.seed, "custom torch")
        self._torch_state: np.ndarray | None = None
        self._on_gpu = context.setup.device == "cuda"
        with self._own_torch_generator():
            self.algorithm: Algorithm = factory(self.problem, **arguments.decode(settings.kwargs))
        self._before_step: dict[str, Any] | None = None

    def step(self) -> dict[str, Any]:
        self._before_step = copy.deepcopy(self.state())
        with self._own_torch_generator():
            metrics = dict(self.algorithm.step() or {})
        played, self.problem._played = self.problem._played, []
        steps, self.problem._steps = self.problem._steps, 0
        if not played and not metrics.get("steps"):
            raise InputError("algo._target_: step() played no episode, and reported no `steps`.")
        self.problem._iteration += 1
        self._before_step = None
        # A loss is often reported as the tensor that it is.
        metrics = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in metrics.items()}
        return (round_metrics(Episodes.join(played), steps) if played else {}) | metrics

    def policy(self) -> PolicyData:
        if not self.problem._iteration:  # the user's class need not have one before its first step
            return self.problem.policy(self.problem.initial)
        return self.algorithm.policy()

    def state(self) -> dict[str, Any]:
        return self._before_step or {
            "iteration": self.problem._iteration,
            "actors": self.problem._actors.state(),
            "torch": self._torch_state,
            "algorithm": self.algorithm.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.problem._iteration, self._torch_state = state["iteration"], state["torch"]
        self.problem._actors.restore(state["actors"])
        saved = self._torch_state
        with self._own_torch_generator():
            self.algorithm.restore(state["algorithm"])
        if saved is not None:  # whatever `restore` has drawn, as for new layers, never counted
            self._torch_state = saved

    @contextlib.contextmanager
    def _own_torch_generator(self) -> Iterator[None]:
        """Torch's global generators are the run's in this block. They move on only if that ends."""
        if (torch := sys.modules.get("torch")) is None:
            yield
            return
        with torch.random.fork_rng(devices=[torch.cuda.current_device()] if self._on_gpu else []):
            torch.default_generator.manual_seed(self._torch_seed)
            if self._torch_state is not None:
                torch.set_rng_state(torch.tensor(self._torch_state))
            if self._on_gpu:  # It follows the CPU's generator, so one saved state does for both.
                torch.cuda.manual_seed(int(torch.randint(2**62, ())))
            yield
            self._torch_state = torch.get_rng_state().numpy()
