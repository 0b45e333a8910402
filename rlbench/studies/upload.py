"""Sending run folders to W&B."""

import sys
from collections.abc import Iterable
from pathlib import Path

from rlbench.config import layers
from rlbench.config.compose import group_settings
from rlbench.config.overrides import key_of, to_text
from rlbench.errors import InputError, RunError
from rlbench.loggers import wandb_mirror
from rlbench.loggers.progress import shorten
from rlbench.loggers.settings import WandbSettings
from rlbench.runs.folder import RunFolder

IDLE_KEYS = {
    "logger.mode": "which is always online",
    "logger.video": "which sends the video that a run has",
}


def upload(
    runs: Iterable[RunFolder], texts: list[str]
) -> tuple[dict[Path, tuple[str, str, str]], int]:
    """Send runs to W&B. Return the entity, project and id of each, and the number of failures."""
    for text in texts:
        if (reason := IDLE_KEYS.get(key_of(text))) and text != "logger.mode=online":
            raise InputError(f"{key_of(text)}: has no effect on an upload, {reason}. Leave it out.")
    group_settings("logger", "wandb", texts).check()
    wandb_mirror.connect("Uploading")
    places = {}
    failures = 0
    for folder in runs:
        try:
            if folder.status(folder.record()) == "running":
                print(f"Skipped {shorten(folder.path)}: it is still running.")
                continue
            with wandb_mirror.reporting_errors(str(folder.path)):
                mirror = wandb_mirror.Mirror(_settings(folder, texts), folder)
                places[folder.path] = (mirror.run.entity, mirror.run.project, mirror.run.id)
                mirror.close()
            print(f"Uploaded {shorten(folder.path)}", flush=True)
        except (InputError, RunError) as error:
            failures += 1
            print(f"error: {error}", file=sys.stderr)
    return places, failures


def _settings(folder: RunFolder, texts: list[str]) -> WandbSettings:
    """A run goes where it was meant to, unless the command says otherwise."""
    stored = folder.config().get("logger", {})
    own = [
        to_text(f"logger.{key}", layers.escaped(stored[key]))
        for key in ("project", "entity", "tags")
        if key in stored
    ]
    settings: WandbSettings = group_settings(
        "logger", "wandb", [*own, *texts, "logger.mode=online"]
    )
    return settings
