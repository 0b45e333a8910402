"""The settings that a sweep recommends, as a command and as a preset."""

import shlex
from pathlib import Path
from typing import Any

import yaml

from rlbench.analysis.sweep_page import Advice
from rlbench.config import layers, overrides
from rlbench.config.command import SEARCH_PATH, read_command
from rlbench.config.compose import compose
from rlbench.config.overrides import DELETE
from rlbench.config.rules import RULES
from rlbench.errors import InputError
from rlbench.runs.settings import CIRCUMSTANCES, Job, to_config
from rlbench.system.plain import flatten

# The keys that say which task a run is on, beside `_target_` and `name`.
_IDENTIFYING = ("env.id", "env.entry_point", "env.native", "env.descriptors", SEARCH_PATH)


def advice_on(job: Job) -> Advice:
    """Return how to run the settings of a finalist's job outside the sweep."""
    incidental = (*CIRCUMSTANCES, "seed")
    texts = [
        override.text
        for override in overrides.parse(job.overrides)
        if override.key.split(".")[0] not in incidental and override.key != "eval.final"
    ]
    return Advice(
        command=f"python -m rlbench {shlex.join(texts)}",
        path=Path("conf", "preset", f"{job.settings.algo.name}_{job.settings.env.name}.yaml"),
        preset=yaml.safe_dump(_as_preset(texts), sort_keys=False, allow_unicode=True),
    )


def _as_preset(texts: list[str]) -> dict[str, Any]:
    """Return what a run's settings add to its algorithm's and environment's own."""
    config = to_config(compose(texts).settings)
    model = config["model"]["name"]
    defaults = _without_a_preset(texts, model)
    # A rule's value follows other keys, so one that was given is kept even if it is the default.
    pinned = set(map(overrides.key_of, texts)) & {f"algo.{key}" for key in RULES}
    values = {
        key: value
        for key, value in flatten(config)
        if (key in pinned or defaults.get(key, DELETE) != value) and not key.startswith("budget.")
    }
    values |= {
        f"budget.{key}": limit for key, limit in config["budget"].items() if limit is not None
    }
    preset: dict[str, Any] = {"model": {"name": model}, "budget": {}}
    return layers.resolved(layers.stack(preset, [layers.layer_of(layers.escaped(values))]))


def _without_a_preset(texts: list[str], model: str) -> dict[str, Any]:
    """Return the default settings of a command's algorithm, environment and model, by key."""
    choices = read_command(texts).choices | {"model": model}
    groups = [f"{group}={name}" for group, name in choices.items()]
    identifying = [
        override.text
        for override in overrides.parse(texts)
        if override.key in _IDENTIFYING or override.key.endswith(("_target_", ".name"))
    ]
    try:
        return dict(flatten(to_config(compose([*groups, *identifying, "preset=none"]).settings)))
    except InputError:  # It cannot run on defaults alone, so a preset must hold everything.
        return {}
