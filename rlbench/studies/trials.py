"""The trials of any sweep: where they live, how they are scored, and which was best."""

import contextlib
import shlex
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml

from rlbench.config import layers, overrides
from rlbench.config.command import SEARCH_PATH, read_command
from rlbench.config.compose import compose
from rlbench.config.overrides import DELETE
from rlbench.errors import InputError
from rlbench.loggers import progress
from rlbench.loggers.progress import shorten
from rlbench.plain import flatten
from rlbench.runs.folder import SWEEPS, find_runs
from rlbench.runs.settings import CIRCUMSTANCES, Job, to_config


def trial_job(texts: list[str], label: str) -> Job:
    own = [
        overrides.to_text("output_dir", str(trials_folder(texts, label))),
        overrides.to_text("study", label),
    ]
    return compose([*texts, *own, "eval.final=validation"])


def trials_folder(texts: list[str], label: str) -> Path:
    roots = [override.value for override in overrides.parse(texts) if override.key == "output_dir"]
    return Path(str(roots[-1]) if roots else "outputs", SWEEPS, label).expanduser()


def print_best(folder: Path) -> bool:
    """Settings are ranked by their mean over the seeds that they were tried with."""
    by_settings = defaultdict(list)
    for run in find_runs(folder):
        with contextlib.suppress(InputError):
            record = run.record()
            if record["result"] and record["result"]["return_mean"] is not None:
                by_settings[record["hash"]].append((record["result"]["return_mean"], run, record))
    if not by_settings:
        print(f"No trial in {folder} has finished with a score.", file=sys.stderr)
        return False
    best = max(by_settings.values(), key=lambda trials: fmean(trial[0] for trial in trials))
    score, (_, run, record) = fmean(trial[0] for trial in best), best[0]
    given = overrides.parse(shlex.split(record["command"])[3:])
    incidental = (*CIRCUMSTANCES, "seed")
    own = [o for o in given if o.key.split(".")[0] not in incidental and o.key != "eval.final"]
    count, place = sum(map(len, by_settings.values())), shorten(folder.absolute())
    seeds = f", the mean over {len(best)} seeds" if len(best) > 1 else ""
    print(f"\nBest of {count} trials in {place}: {progress.score(score)}{seeds}")
    print(f"  python -m rlbench {shlex.join(override.text for override in own)}")

    config = run.config()
    path = Path("conf", "preset", f"{config['algo']['name']}_{config['env']['name']}.yaml")
    print(f"\nAs a preset, for {path}:\n")
    print(
        yaml.safe_dump(as_preset([o.text for o in own]), sort_keys=False, allow_unicode=True),
        end="",
    )
    return True


def as_preset(texts: list[str]) -> dict[str, Any]:
    """What a run's settings add to its algorithm's and environment's own, its preset included."""
    choices = read_command(texts).choices
    which = [
        o.text
        for o in overrides.parse(texts)
        if o.key in ("env.id", "env.entry_point", "env.native", "env.descriptors", SEARCH_PATH)
        or o.key.endswith(("_target_", ".name"))
    ]
    config = to_config(compose(texts).settings)
    groups = [
        f"{group}={name}" for group, name in (choices | {"model": config["model"]["name"]}).items()
    ]
    plain: dict[str, Any] = {}
    with contextlib.suppress(InputError):  # it cannot run on defaults alone, so all is kept
        plain = dict(flatten(to_config(compose([*groups, *which, "preset=none"]).settings)))
    preset: dict[str, Any] = {"model": {"name": config["model"]["name"]}, "budget": {}}
    changed = {key: value for key, value in flatten(config) if plain.get(key, DELETE) != value}
    limits = {
        f"budget.{key}": value for key, value in config["budget"].items() if value is not None
    }
    values = {k: v for k, v in changed.items() if not k.startswith("budget.")} | limits
    return layers.resolved(layers.stack(preset, [layers.layer_of(layers.escaped(values))]))
