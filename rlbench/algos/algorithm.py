"""The Algorithm seam."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.errors import MismatchError
from rlbench.launchers.launcher import Launcher
from rlbench.policies.policy import PolicyData
from rlbench.policies.settings import Model
from rlbench.rollout.evaluate import Arena
from rlbench.settings import Schema


class Algorithm(Protocol):
    """A learner, one iteration at a time."""

    def step(self) -> dict[str, Any]:
        """Do one iteration. Returns the environment `steps` that it took, and `train/*`."""

    def policy(self) -> PolicyData:
        """The policy to validate now."""

    def state(self) -> Any:
        """All that continuing needs: numbers, strings, bytes and arrays, in dicts and lists."""

    def restore(self, state: Any) -> None: ...


def _ignore(*_: Any) -> None:
    pass


@dataclass(frozen=True)
class Context:
    """What an algorithm is given.

    A run may be saved whenever `step` waits on the launcher or calls `pause`. At those points
    `state` must describe a learner whose next `step` finishes the iteration with the same result.
    """

    seed: int
    device: str
    env: EnvSettings
    info: EnvInfo
    model: Any
    launcher: Launcher
    pause: Callable[[str, float], None] = _ignore  # takes a stage to show, and its share done
    warn: Callable[[str], None] = _ignore
    on_close: Callable[[Callable[[], None]], Any] = _ignore  # takes a call to make at the run's end

    @property
    def arena(self) -> Arena:
        return Arena(self.launcher, self.env, self.info)


@dataclass(frozen=True)
class AlgoSettings(Schema):
    name: str
    family: str

    def models(self) -> tuple[str, ...]:
        """The models that this algorithm can train."""
        raise NotImplementedError

    def default_model(self, images: bool) -> str:
        return "mlp"

    def check_env(self, info: EnvInfo) -> None:
        """Raise `MismatchError` for an environment that this algorithm cannot learn."""
        if info.agents:
            raise MismatchError(
                f"algo: {self.name} trains a single agent, and this environment has "
                f"{len(info.agents)}. Use algo=commdqn, commac, dial or rial."
            )

    def check(self, env: EnvSettings, info: EnvInfo, model: Any) -> None:
        """Refuse what cannot work, before anything is trained or written."""

    def bytes_to_come(self, info: EnvInfo, steps: float) -> float:
        """How much the state will grow over this many steps."""
        return 0

    def check_model(self, model: Model) -> None:
        if model.name not in self.models():
            raise MismatchError(
                f"model: algo={self.name} cannot train model={model.name}. "
                f"Choose from: {', '.join(self.models())}."
            )

    def build(self, context: Context) -> Algorithm:
        raise NotImplementedError
