"""How well a sweep chooses on a noisy task, and what `early_terminate` saves.

python -m experiments.scores.sweeps [choice stopping]

The task is OpenAI-ES on Pendulum with a tiny budget, where one setting's return varies by about 300
from seed to seed. Each recommendation is trained again on seeds that no sweep has used.
"""

import contextlib
import functools
import io
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import yaml

from experiments import tables
from rlbench.analysis.selection import mean_interval
from rlbench.config.compose import compose
from rlbench.runs.folder import find_runs
from rlbench.studies import local_sweep, sweep_file
from rlbench.studies.outcome import attempt
from rlbench.studies.search import FINAL, FinalRoundSize
from rlbench.studies.stored_trials import ranked_trials

TASK = [
    *("algo=openes", "env=pendulum", "preset=tiny", "launcher=local"),
    *("eval.every=3", "eval.validation_episodes=16", "eval.episodes=32"),
]
# The task keeps these, whatever the general setting has.
SEARCH = {"population": 32, "episodes": 4, "averaging": 0.0}
SEARCH |= {"sigma_decay": 0.999, "learning_rate_decay": 0.999}
PRESET = {
    "model": {"hidden": [8]},
    "env": {"shaping": {"max_steps": 70}},
    "budget": {"iterations": 54},
}
SPACE = {
    "algo.sigma": {"distribution": "log_uniform_values", "min": 0.03, "max": 3.0},
    "algo.learning_rate": {"distribution": "log_uniform_values", "min": 0.01, "max": 3.0},
}
STOPPING = {"type": "hyperband", "min_iter": 3, "eta": 3}
NEW_SEEDS = range(5000, 5020)


class Setting(NamedTuple):
    """A value for each searched key."""

    sigma: float
    learning_rate: float

    @classmethod
    def of(cls, texts: list[str]) -> "Setting":
        algo = compose(texts).settings.algo
        return cls(*(getattr(algo, name) for name in cls._fields))


# The first was the best of nine settings on seeds 1000 to 1003.
DEFAULTS = {"tuned": Setting(0.3, 1.0), "detuned": Setting(0.1, 0.03)}


class Swept(NamedTuple):
    """What a sweep came to, and the steps that it took."""

    recommended: Setting
    search_steps: int
    final_steps: int


def set_defaults(defaults: Setting) -> None:
    """Write the task's preset, with these values for the searched keys."""
    path = Path("conf/preset/tiny.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(PRESET | {"algo": SEARCH | defaults._asdict()}))


def sweep(trials: int, seeds: range, stops_early: bool = False) -> Swept:
    """Run a random search with the usual final round. Its first seed also seeds its draws."""
    config = {"method": "random", "parameters": SPACE | {"seed": {"values": list(seeds)}}}
    if stops_early:
        config["early_terminate"] = STOPPING
    Path("tiny.yaml").write_text(yaml.safe_dump(config))
    checked = sweep_file.read(Path("tiny.yaml"), TASK)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = local_sweep.run_locally(checked, trials, FinalRoundSize())
    assert status == 0, output.getvalue()

    command = output.getvalue().partition("python -m rlbench ")[2].splitlines()[0]
    search = checked.search(checked.label)
    ranked = ranked_trials(search)
    return Swept(
        recommended=Setting.of(shlex.split(command)),
        search_steps=sum(trial.scored.steps for trial in ranked),
        final_steps=sum(run.record()["steps"] for run in find_runs(search.folder / FINAL)),
    )


@functools.cache
def on_new_seeds(setting: Setting) -> np.ndarray:
    """Return a setting's score on each of `NEW_SEEDS`."""
    own = [f"algo.{key}={value}" for key, value in setting._asdict().items()]
    jobs = (compose([*TASK, *own, "eval.final=validation", f"seed={seed}"]) for seed in NEW_SEEDS)
    return np.array([attempt(job, quiet=True).score for job in jobs], dtype=float)


def compared(name: str, setting: Setting, other: Setting) -> dict[str, float]:
    """Return a setting's mean on the new seeds, and its gain over another with a 95% interval."""
    gain, low, high = mean_interval(on_new_seeds(setting) - on_new_seeds(other))
    mean = float(on_new_seeds(setting).mean())
    return {name: mean, f"{name}_gain": gain, f"{name}_low": low, f"{name}_high": high}


def choice() -> None:
    """Ten sweeps of eight trials on one seed each, against good defaults and against poor ones."""
    for seed in range(2100, 2300, 20):
        for name, defaults in DEFAULTS.items():
            set_defaults(defaults)
            swept = sweep(8, range(seed, seed + 1))
            row = {"defaults": name, "seed": seed, "kept": swept.recommended == defaults}
            row |= compared("recommended", swept.recommended, defaults)
            tables.store("sweep_choice", row, "defaults", "seed")


def stopping() -> None:
    """Three sweeps of 30 trials on three seeds each, with `early_terminate` and without."""
    set_defaults(DEFAULTS["detuned"])
    for seed in (3040, 3060, 3080):
        whole = sweep(30, range(seed, seed + 3))
        early = sweep(30, range(seed, seed + 3), stops_early=True)
        row = {"seed": seed, "whole": float(on_new_seeds(whole.recommended).mean())}
        row |= compared("early", early.recommended, whole.recommended)
        for name, swept in (("whole", whole), ("early", early)):
            row |= {f"{name}_search": swept.search_steps, f"{name}_final": swept.final_steps}
        tables.store("sweep_stopping", row, "seed")


@contextlib.contextmanager
def scratch_project() -> Iterator[None]:
    """Work in an empty folder, and draw no pictures, which would take longer than these runs."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch("rlbench.media.pictures.draw"),
        mock.patch("rlbench.analysis.sweep_page.make_figures", return_value=[]),
    ):
        yield


if __name__ == "__main__":
    parts = {"choice": choice, "stopping": stopping}
    with scratch_project():
        for part in sys.argv[1:] or parts:
            parts[part]()
