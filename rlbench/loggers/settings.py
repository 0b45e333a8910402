"""The `logger` group."""

import os
from dataclasses import dataclass
from typing import Literal

from rlbench.errors import InputError
from rlbench.settings import Positive, Schema


@dataclass(frozen=True)
class LoggerSettings(Schema):
    """A logger that has no keys of its own."""

    name: str

    @property
    def wants_video(self) -> bool:
        return False

    def check(self) -> None:
        """Refuse what a new run could never log to."""


@dataclass(frozen=True)
class WandbSettings(LoggerSettings):
    """The keys of conf/logger/wandb.yaml."""

    project: str | None
    entity: str | None
    tags: list[str]
    mode: Literal["online", "offline"] | None
    video: bool
    timeout: Positive

    @property
    def wants_video(self) -> bool:
        return self.video

    def check(self) -> None:
        place(self.project, self.entity)


def place(project: str | None, entity: str | None) -> tuple[str | None, str]:
    """Return the entity and the project on W&B. A project may be written as team/paper."""
    given = project or os.environ.get("WANDB_PROJECT") or "rlbench"
    team, _, name = given.rpartition("/")
    if not name or len(name) > 128 or set(team + name) & set("/\\#?%:"):
        raise InputError(
            "logger.project: W&B takes a name of up to 128 characters with none of / \\ # ? % :, "
            f"or entity/name; got '{given}'."
        )
    if team and entity and team != entity:
        raise InputError(f"logger.project: names the entity {team}, and logger.entity {entity}.")
    return team or entity, name
