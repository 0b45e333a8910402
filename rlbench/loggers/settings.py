"""The `logger` group."""

from dataclasses import dataclass
from typing import Literal

from rlbench.settings import Positive, Schema


@dataclass(frozen=True)
class LoggerSettings(Schema):
    """A logger that has no keys of its own."""

    name: str

    @property
    def wants_video(self) -> bool:
        return False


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
