"""The `launcher` group."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from annotated_types import Le

from rlbench.settings import Count, Natural, Positive, Schema

Workers = Annotated[Count, Le(65_536)] | None


@dataclass(frozen=True)
class LauncherSettings(Schema):
    """All that `launcher=local` needs, and the base of the others."""

    on_this_machine: ClassVar[bool] = True  # whether its workers are processes of ours, here

    name: str


@dataclass(frozen=True)
class MultiprocessSettings(LauncherSettings):
    """A pool of processes."""

    workers: Annotated[Count, Le(1024)] | None
    retries: Natural
    task_timeout: Positive | None


@dataclass(frozen=True)
class MPISettings(LauncherSettings):
    """MPI ranks."""

    on_this_machine = False

    workers: Workers
    task_timeout: Positive | None


@dataclass(frozen=True)
class ExecutorSettings(LauncherSettings):
    """The user's own factory of an executor."""

    on_this_machine = False

    workers: Workers
    retries: Natural
    task_timeout: Positive | None
    target: str
    kwargs: dict[str, Any]
