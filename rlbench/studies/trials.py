"""The trials of any sweep: where they live, how they are scored, and which was best."""

import contextlib
import shlex
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from rlbench.analysis.numbers import show
from rlbench.config import layers, overrides
from rlbench.config.command import SEARCH_PATH, read_command
from rlbench.config.compose import compose
from rlbench.config.overrides import DELETE
from rlbench.errors import InputError
from rlbench.loggers.progress import shorten
from rlbench.runs.failure import failed_by_itself
from rlbench.runs.folder import SWEEPS, RunFolder, find_runs
from rlbench.runs.settings import CIRCUMSTANCES, Job, to_config
from rlbench.studies.composing import Composer
from rlbench.studies.outcome import Outcome, attempt, failure
from rlbench.system.plain import flatten

# The keys that say which task a run is on, beside `_target_` and `name`.
_IDENTIFYING = ("env.id", "env.entry_point", "env.native", "env.descriptors", SEARCH_PATH)


def check_fixed(texts: list[str]) -> None:
    """Refuse the settings that no trial could keep."""
    for text in texts:
        key = overrides.key_of(text)
        value = text.partition("=")[2]
        if key == "eval.final" and value != "validation":
            raise InputError(
                "eval.final: a sweep's trials take no test, since choosing by it would inflate it. "
                "Leave the key out, and test the best settings in a run of their own."
            )
        if key == "run_dir" and value != "null":
            raise InputError("run_dir: a sweep has a folder for each trial. Give output_dir.")


def trial_job(texts: list[str], label: str) -> Job:
    """Return a trial's job, which lives in its sweep's folder and takes no test."""
    study = overrides.to_text("study", label)
    output_dir = overrides.to_text("output_dir", str(trials_folder(texts, label)))
    return Composer().job([study, *texts, output_dir, "eval.final=validation"])


def run_trial(texts: list[str], label: str) -> Outcome:
    """Carry out a trial, and print how it ended."""
    try:
        job = trial_job(texts, label)
    except InputError as error:
        outcome = failure(error)
    else:
        outcome = attempt(job, quiet=not sys.stdout.isatty())
    heading = "" if outcome.kind == "finished" else f"{outcome.kind}: "
    print(f"  {heading}{outcome.detail.strip()}", *outcome.lines()[1:], sep="\n", flush=True)
    return outcome


def trials_folder(texts: list[str], label: str) -> Path:
    """Return the folder of a sweep's trials."""
    roots = [override.value for override in overrides.parse(texts) if override.key == "output_dir"]
    return Path(str(roots[-1]) if roots else "outputs", SWEEPS, label).expanduser()


@dataclass
class _Candidate:
    """The trials that differ only in their seed."""

    run: RunFolder  # one of them
    scores: list[float] = field(default_factory=list)
    failures: int = 0

    @property
    def trials(self) -> int:
        return len(self.scores) + self.failures

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)

    @property
    def merit(self) -> tuple[float, float]:
        """A failure is worse than any score, so the share of failures decides first."""
        return -self.failures / self.trials, self.mean


def print_best(folder: Path) -> bool:
    """Print the best settings as a command and as a preset, and return whether there are any."""
    candidates = _candidates_in(folder)
    scored = [candidate for candidate in candidates if candidate.scores]
    if not scored:
        print(f"No trial in {folder} has finished with a score.", file=sys.stderr)
        return False
    best = max(scored, key=lambda candidate: candidate.merit)
    gaps = [abs(best.mean - other.mean) for other in scored if other.mean != best.mean]
    score = show(best.mean, spread=min(gaps, default=0.0))
    if len(best.scores) > 1:
        score += f", the mean over {len(best.scores)} seeds"
    if best.failures:
        score += f"; {best.failures} more failed"
    count = sum(candidate.trials for candidate in candidates)
    texts = _own_overrides(best.run)
    print(f"\nBest of {count} trials in {shorten(folder.absolute())}: {score}")
    print(f"  python -m rlbench {shlex.join(texts)}")

    config = best.run.config()
    path = Path("conf", "preset", f"{config['algo']['name']}_{config['env']['name']}.yaml")
    print(f"\nAs a preset, for {path}:\n")
    print(yaml.safe_dump(as_preset(texts), sort_keys=False, allow_unicode=True), end="")
    return True


def _candidates_in(folder: Path) -> list[_Candidate]:
    by_settings: dict[str, _Candidate] = {}
    for run in find_runs(folder):
        with contextlib.suppress(InputError):  # a damaged trial has no say
            record = run.record()
            candidate = by_settings.setdefault(run.variant(), _Candidate(run))
            if failed_by_itself(record):
                candidate.failures += 1
            elif record["status"] == "finished":
                candidate.scores.append(record["result"]["return_mean"])
    return list(by_settings.values())


def _own_overrides(run: RunFolder) -> list[str]:
    """Return the overrides of a trial's command that a run of those settings should have."""
    given = overrides.parse(shlex.split(run.record()["command"])[3:])
    incidental = (*CIRCUMSTANCES, "seed")
    return [
        override.text
        for override in given
        if override.key.split(".")[0] not in incidental and override.key != "eval.final"
    ]


def as_preset(texts: list[str]) -> dict[str, Any]:
    """Return what a run's settings add to its algorithm's and environment's own."""
    config = to_config(compose(texts).settings)
    model = config["model"]["name"]
    defaults = _without_a_preset(texts, model)
    values = {
        key: value
        for key, value in flatten(config)
        if defaults.get(key, DELETE) != value and not key.startswith("budget.")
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
