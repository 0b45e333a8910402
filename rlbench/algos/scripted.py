"""A policy that the user wrote, as an algorithm that has nothing to learn."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from rlbench.algos.algorithm import Context, Driver, Setup
from rlbench.algos.settings import AlgoSettings, Capabilities
from rlbench.errors import InputError
from rlbench.policies import scripted
from rlbench.policies.policy import PolicyData


@dataclass(frozen=True)
class ScriptedSettings(AlgoSettings):
    """The import path of the user's function or class."""

    policy: str | None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(("none",), default_model="none", learns=False)


class Scripted(Driver):
    """Takes no step, and offers the user's policy for validation and the test."""

    @classmethod
    def check(cls, setup: Setup, settings: ScriptedSettings) -> None:
        if not settings.policy:
            raise InputError("algo.policy: name your own, as in algo.policy=my_module:my_rule")
        scripted.describe(settings.policy, setup.env, setup.info)

    @classmethod
    def idle_keys(cls, setup: Setup, settings: ScriptedSettings) -> dict[str, str]:
        shaping = [f"env.shaping.{field.name}" for field in dataclasses.fields(setup.env.shaping)]
        keys = ["device", "env.one_sided_actions", *shaping]
        return dict.fromkeys(keys, f"algo={settings.name} trains nothing")

    def __init__(self, context: Context, settings: ScriptedSettings) -> None:
        assert settings.policy
        self._policy = scripted.describe(settings.policy, context.setup.env, context.setup.info)

    def step(self) -> dict[str, Any]:
        return {"steps": 0}

    def policy(self) -> PolicyData:
        return self._policy

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """It has no state."""
