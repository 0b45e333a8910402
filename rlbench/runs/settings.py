"""All the settings of a run, and the identity that they give it."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Le

from rlbench import seeding
from rlbench.algos.algorithm import Algorithm, Context, Setup
from rlbench.algos.assembly import build_algorithm
from rlbench.algos.pbt.settings import PBTSettings
from rlbench.algos.settings import AlgoSettings
from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.launchers.launcher import Launcher
from rlbench.launchers.settings import LauncherSettings
from rlbench.loggers.settings import LoggerSettings
from rlbench.policies.settings import ModelSettings
from rlbench.rollout.acting import Actions
from rlbench.settings import Count, Episodes, Natural, NonNegative, Positive, Schema
from rlbench.system.plain import flatten

LIMITS = ("steps", "iterations", "seconds")
# Where and how a run is carried out. These never alter its result.
CIRCUMSTANCES = (
    *("launcher", "logger", "checkpoint", "study"),
    *("output_dir", "run_dir", "fresh", "accept_changes"),
)


@dataclass(frozen=True)
class Budget(Schema):
    """When training ends: at the first limit that is reached."""

    steps: Count | None
    iterations: Count | None
    seconds: Positive | None
    target: float | None

    def used(self, **spent: float) -> float:
        """Return the share used of the tightest limit, given what is spent of each."""
        limits = {name: getattr(self, name) for name in LIMITS}
        return max((spent[name] / limit for name, limit in limits.items() if limit), default=0.0)


@dataclass(frozen=True)
class EvalSettings(Schema):
    """How often a run is validated, and how it is scored at its end."""

    episodes: Episodes
    validation_episodes: Episodes
    every: Count
    final: Literal["test", "validation"]
    reference_episodes: Annotated[Natural, Le(seeding.MAX_EPISODES)]
    actions: Actions
    max_steps: Count
    tasks: list[dict[str, Any]]


@dataclass(frozen=True)
class CheckpointSettings(Schema):
    """When a run is saved, and what is kept."""

    every_seconds: NonNegative
    keep_finished: bool
    snapshots: bool


@dataclass(frozen=True)
class General(Schema):
    """The keys that belong to no group."""

    seed: Natural
    device: Literal["cpu", "cuda", "auto"]
    budget: Budget
    eval: EvalSettings
    checkpoint: CheckpointSettings
    output_dir: str
    run_dir: str | None
    fresh: bool
    accept_changes: bool
    study: str | None


@dataclass(frozen=True)
class Settings(General):
    """Everything that a run's config.yaml holds."""

    algo: AlgoSettings
    env: EnvSettings
    model: ModelSettings
    pbt: PBTSettings
    launcher: LauncherSettings
    logger: LoggerSettings

    def identity(self) -> dict[str, Any]:
        """Return the settings that decide the result, by dotted key."""
        return identity_of(to_config(self))

    def hash(self) -> str:
        """Return a digest of the identity, which is the same for all seeds of one experiment."""
        return hash_of(to_config(self))

    def folder_name(self) -> str:
        """Return the name of the run's folder, unless `run_dir` gives another."""
        return f"{self.hash()}-seed{self.seed}"


@dataclass(frozen=True)
class Job:
    """A run that has been checked and can start."""

    settings: Settings
    info: EnvInfo
    launch_folder: str  # where the user's modules and relative paths are
    overrides: tuple[str, ...]
    pinned: tuple[str, ...] = ()  # overrides that give another process the same `${now:...}`

    @property
    def setup(self) -> Setup:
        own = self.settings
        return Setup(own.seed, own.device, own.env, self.info, own.model, own.eval.actions)

    def build(self, launcher: Launcher, **hooks: Callable[..., Any]) -> Algorithm:
        """Build the run's algorithm. `hooks` are its context's `pause`, `warn` and `on_close`."""
        context = Context(self.setup, launcher, **hooks)
        return build_algorithm(context, self.settings.algo, self.settings.pbt)

    @property
    def path(self) -> Path:
        settings = self.settings
        here = Path(self.launch_folder)
        if settings.run_dir:
            return here / Path(settings.run_dir).expanduser()
        labels = (_as_folder(settings.env.name), _as_folder(settings.algo.name))
        return here.joinpath(
            Path(settings.output_dir).expanduser(), *labels, settings.folder_name()
        )


def _as_folder(label: str) -> str:
    return re.sub(r"^\.|[^\w.+-]", "_", label)[:80] or "_"


def identity_of(config: dict[str, Any]) -> dict[str, Any]:
    """Return the values of a config that decide its result, by dotted key."""
    return dict(flatten({key: config[key] for key in config if key not in CIRCUMSTANCES}))


def hash_of(config: dict[str, Any]) -> str:
    """Return a digest of a config's identity, without its seed."""
    identity = {key: value for key, value in identity_of(config).items() if key != "seed"}
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:10]


def to_config(value: Any) -> Any:
    """Return settings as YAML has them: a user's class as `_target_`, with its keys beside it."""
    if isinstance(value, dict):
        return {key: to_config(item) for key, item in value.items()}
    if not dataclasses.is_dataclass(value):
        return value
    names = [field.name for field in dataclasses.fields(value)]
    config = {name: to_config(getattr(value, name)) for name in names}
    if "target" in config and "kwargs" in config:
        config["_target_"] = config.pop("target")
        config |= config.pop("kwargs")
    return config
