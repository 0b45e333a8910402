"""The Algorithm seam."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from rlbench import registry
from rlbench.algos.workload import Workload
from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.launchers.launcher import Launcher
from rlbench.policies.policy import PolicyData
from rlbench.rollout.acting import Actions
from rlbench.rollout.actors import Actors
from rlbench.rollout.evaluate import RolloutWorkers


class Algorithm(Protocol):
    """The protocol of a learner that trains one iteration at a time.

    Your own class needs these four methods, and no base class. Its constructor is given a
    `Problem`, and then the keys that stand beside `algo._target_`.
    """

    def step(self) -> dict[str, Any]:
        """Train for one iteration.

        Returns:
            The iteration's metrics, with names that start with `train/`. A built-in algorithm
            adds `steps`, the environment steps that it took. For yours, the `Problem` counts them.
        """

    def policy(self) -> PolicyData:
        """Return the policy to validate now. Your own class makes it with `Problem.policy`."""

    def state(self) -> Any:
        """Return all that continuing needs: numbers, text, bytes and arrays, in dicts and lists."""

    def restore(self, state: Any) -> None:
        """Continue from what `state` returned, on a new object that has the same settings."""


def _ignore(*_: Any) -> None:
    pass


@dataclass(frozen=True)
class Setup:
    """What an algorithm is to learn, and with which model. It can travel to a worker."""

    seed: int
    device: str
    env: EnvSettings
    info: EnvInfo
    model: Any  # its settings, of a form that the algorithm's capabilities name
    actions: Actions = "auto"  # `eval.actions`

    @property
    def architecture(self) -> Any:
        """The model's `Architecture` on this environment."""
        return registry.implementation("model", self.model.name)(self.model, self.info)


@dataclass(frozen=True)
class Context:
    """What a running algorithm is given.

    A run may be saved whenever `step` waits on the launcher or calls `pause`. At those points
    `state` must describe a learner whose next `step` finishes the iteration with the same result.
    The results of its tasks are saved beside that state until the next `pause`.
    """

    setup: Setup
    launcher: Launcher
    pause: Callable[[str, float], None] = _ignore  # takes a stage to show, and its share done
    warn: Callable[[str], None] = _ignore
    on_close: Callable[[Callable[[], None]], Any] = _ignore  # takes a call to make at the run's end

    @functools.cached_property
    def workers(self) -> RolloutWorkers:
        return RolloutWorkers.of(self.launcher, self.setup.env, self.setup.info)

    def actors(self) -> Actors:
        """Return new actors, whose lanes live until the run ends."""
        setup = self.setup
        return Actors(self.launcher, setup.env, setup.info, setup.seed, self.on_close)


class Driver:
    """The base of the algorithms that the registry names, which take a context and settings."""

    @classmethod
    def check(cls, setup: Setup, settings: Any) -> None:
        """Refuse what cannot work, before anything is trained or written."""

    @classmethod
    def idle_keys(cls, setup: Setup, settings: Any) -> dict[str, str]:
        """Return the dotted keys that have no effect in this run, each with the reason."""
        return {}

    @classmethod
    def bytes_to_come(cls, setup: Setup, settings: Any, steps: float) -> float:
        """How much the state will grow over this many steps."""
        return 0

    @classmethod
    def workload(cls, setup: Setup, settings: Any) -> Workload | None:
        """The tasks that it has at once. None if only running it can tell."""
        return None

    @classmethod
    def build(cls, context: Context, settings: Any) -> Algorithm:
        make: Callable[..., Any] = cls
        algorithm: Algorithm = make(context, settings)
        return algorithm
