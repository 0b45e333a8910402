"""Make the runs of a study that its table lacks, and keep each one's score and curve as it ends.

python -m experiments.scores.studies mujoco [env=hopper,ant] [algo=ppo] [seed=0]

A run has one core. Its seconds are that core's, so other work on the machine does not add to them.
"""

import contextlib
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import rlbench
from experiments import tables
from rlbench.config import overrides
from rlbench.config.compose import compose
from rlbench.errors import MismatchError
from rlbench.studies.plan import plan
from rlbench.system import machine

CIRCUMSTANCES = ("launcher=local", "fresh=true", "checkpoint.snapshots=true")


class Member(NamedTuple):
    """One run of a study."""

    env: str
    algo: str
    seed: int


class Curve:
    """A callback that notes each validation which beats all before it."""

    def __init__(self) -> None:
        self.started = time.process_time()
        self.seconds = 0.0
        self.rises: list[tuple[int, float, float]] = []  # steps, seconds and the return

    def __call__(self, row: dict[str, Any]) -> None:
        # The CPU's time includes the set-up and the clock's does not, so the lower one is closer.
        self.seconds = min(time.process_time() - self.started, row["time/seconds"])
        score = row.get("eval/return_mean")
        if score is not None and (not self.rises or score > self.rises[-1][-1]):
            self.rises.append((row["steps"], self.seconds, score))

    def columns(self) -> dict[str, Any]:
        """Return its cells in a study's table."""
        steps, seconds, returns = zip(*self.rises, strict=True)
        return {
            "rose_at_steps": " ".join(map(str, steps)),
            "rose_at_seconds": " ".join(f"{value:.2f}" for value in seconds),
            "rose_to": " ".join(f"{value:.5g}" for value in returns),
        }


def table_of(study: str) -> str:
    """Return the name of the table that holds a study's runs."""
    return f"study_{study}"


def members(study: str, *choices: str) -> dict[Member, list[str]]:
    """Return the overrides of each run, seed by seed. An algorithm may not fit its task."""
    planned = plan([f"experiment={study}", *choices], multirun=True)
    assert planned
    found = {}
    for texts in planned.runs:
        values = {override.key: override.value for override in overrides.parse(texts)}
        found[Member(values["env"], values["algo"], values["seed"])] = texts
    return dict(sorted(found.items(), key=lambda item: item[0].seed))


def fitting(study: str, *choices: str) -> dict[Member, list[str]]:
    """Return those of the `members` whose algorithm can take their task."""
    found = {}
    for member, texts in members(study, *choices).items():
        with contextlib.suppress(MismatchError):
            compose(texts)
            found[member] = texts
    return found


def stored(study: str) -> dict[Member, tables.Row]:
    """Return the rows of a study's table."""
    rows = tables.read(table_of(study))
    return {Member(row["env"], row["algo"], int(row["seed"])): row for row in rows}


def load_kernels(texts: list[str]) -> None:
    """Make a short run, so that the measured one does not pay for imports and compiling."""
    settings = [text for text in texts if not text.startswith("budget.")]
    short = ["budget.iterations=1", "eval.final=validation", "eval.episodes=1", "launcher=local"]
    with tempfile.TemporaryDirectory() as folder:
        rlbench.train(*settings, *short, "eval.validation_episodes=1", output_dir=folder)


def measure(study: str, member: Member, texts: list[str]) -> None:
    """Train one run, and store its row."""
    load_kernels(texts)
    curve = Curve()
    run = rlbench.train(*texts, *CIRCUMSTANCES, f"output_dir=outputs/{study}", callback=curve)
    row = member._asdict() | {
        "return_mean": run.result["return_mean"],
        "steps": run.metrics[-1]["steps"],
        "seconds": round(curve.seconds, 1),
        "cpu": tables.cpu(),
    }
    tables.store(table_of(study), row | curve.columns(), *Member._fields)


def main(study: str, *choices: str) -> None:
    """Measure what is missing, with a run on each core."""
    done = stored(study)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(machine.cores(), context) as pool:
        started = [
            pool.submit(measure, study, member, texts)
            for member, texts in fitting(study, *choices).items()
            if member not in done
        ]
        for future in started:
            future.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
