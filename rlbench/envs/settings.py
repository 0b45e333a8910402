"""The `env` group: what to build, and on which backend."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, Self

from rlbench import usercode
from rlbench.envs import catalogue, spaces
from rlbench.envs.batch import BatchEnv, EnvInfo, View
from rlbench.errors import InputError, installed, require
from rlbench.settings import Count, Natural, NonNegative, Positive, Schema


@dataclass(frozen=True)
class Shaping(Schema):
    """Changes to rewards and episodes that apply in training alone."""

    reward_scale: Positive
    reward_offset: float
    reward_min: float | None
    reward_max: float | None
    max_steps: Count | None
    patience: Count | None
    min_progress: NonNegative
    cut_step_reward: float
    fitness: Literal["mean", "median", "min"]


@dataclass(frozen=True)
class EnvSettings(Schema):
    name: str
    id: str | None
    entry_point: str | None
    api: Literal["gymnasium", "pettingzoo"]
    backend: Literal["auto", "native", "envpool", "gymnasium", "pettingzoo"]
    kwargs: dict[str, Any]
    wrappers: list[str | dict[str, Any]]
    max_steps: Count | None
    tasks: list[dict[str, Any]]
    max_instances: Count | None
    reuse: bool
    lanes_per_task: Count | None
    one_sided_actions: list[Natural]
    common_reward: bool
    shaping: Shaping

    def resolved(self) -> Self:
        """With `auto` replaced by the fastest backend that honours every setting."""
        if (self.id is None) == (self.entry_point is None):
            raise InputError(
                "env.id, env.entry_point: give exactly one, as env.id=module:Name-v0 "
                "or env.entry_point=module:factory."
            )
        if self.is_own and (simulator := catalogue.native_class(self.id)):
            for variant in self.variants:
                usercode.check_arguments(simulator, variant, "env.kwargs")
        keys = [key for variant in self.variants for key in variant]
        able = {
            "native": not self.wrappers and catalogue.native_honours(self.id, keys),
            "envpool": not self.wrappers and not keys and self.id in catalogue.ENVPOOL,
            self.api: True,
        }
        if self.backend == "auto":
            able["envpool"] = able["envpool"] and installed("envpool")
            fastest: Any = next(name for name, fits in able.items() if fits)
            return dataclasses.replace(self, backend=fastest)
        if not able.get(self.backend):
            raise InputError(
                f"env.backend: '{self.backend}' cannot run {self.name} with these kwargs, tasks "
                f"and wrappers. Use env.backend={self.api} or auto."
            )
        if self.backend == "envpool":
            require("envpool", "envpool", "env.backend=envpool")
        return self

    def reference(self) -> Self:
        """The environment of the final test: Gymnasium's own, where there is one."""
        if self.is_own or self.backend == self.api:
            return self
        return dataclasses.replace(self, backend=self.api, lanes_per_task=None)

    @property
    def is_own(self) -> bool:
        return (self.id or "").startswith(catalogue.OWN)

    @property
    def variants(self) -> list[dict[str, Any]]:
        """The constructor's arguments for each of `tasks`."""
        return [self.kwargs | task for task in self.tasks or [{}]]

    def lanes(self, info: EnvInfo) -> int:
        """Episodes per task: enough to hide the cost of a call, few enough to spread widely."""
        if self.lanes_per_task:
            return self.lanes_per_task
        if self.backend == "native":
            return int(catalogue.native_class(self.id).lanes_per_task)
        if spaces.is_image(info.observation_space):
            return 2
        return 32 if self.backend == "envpool" else 16

    def info(self) -> EnvInfo:
        """Build each variant once, to learn its spaces and to meet its faults early."""
        source: Any = self if self.backend == "native" else self.reference()
        infos = []
        for kwargs in self.variants:
            env = source._build_variant(kwargs, None)
            infos.append(env.info())
            env.close()
        spaces.check_observable(infos[0].observation_space)
        layouts = [spaces.layout(info.observation_space) for info in infos]
        if any(i.action_space != infos[0].action_space for i in infos) or any(
            layout != layouts[0] for layout in layouts
        ):
            raise InputError("env.tasks: every variant must have the same spaces.")
        return infos[0]

    def build(self, view: View | None = None) -> BatchEnv:
        from rlbench.envs.variants import Variants

        envs = [self._build_variant(kwargs, view) for kwargs in self.variants]
        return envs[0] if len(envs) == 1 else Variants(envs)

    def _build_variant(self, kwargs: dict[str, Any], view: View | None) -> Any:
        if self.backend == "native":
            env = catalogue.native_class(self.id)(**kwargs)
            env.max_steps = self.max_steps or env.max_steps
            if view:
                env.offer_view(view)
            return env
        if self.backend == "envpool":
            from rlbench.envs.envpool_backend import EnvPoolBatch

            return EnvPoolBatch(str(self.id), self.max_steps)
        if self.backend == "pettingzoo":
            from rlbench.envs.pettingzoo_backend import PettingZooBatch

            return PettingZooBatch(self, kwargs)
        if view and view.every > 1 and self.id == "CarRacing-v3" and not self.wrappers:
            from rlbench.envs.gymnasium_carracing import SparingCarRacing

            return SparingCarRacing(self, kwargs, view.every)
        from rlbench.envs.gymnasium_backend import GymnasiumBatch

        return GymnasiumBatch(self, kwargs)
