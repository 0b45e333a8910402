"""Progress: a live line on a terminal or in a notebook, plain lines anywhere else."""

import contextlib
import json
import shlex
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

from rlbench.launchers import mpi
from rlbench.loggers import notebook

LINE_SECONDS = 10  # between plain lines
PACE_SECONDS = 30  # speed and time left come from about this much of the recent past


def count(number: float) -> str:
    """Return a count in a few characters, such as 1.2M."""
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size:
            return f"{number / size:.{1 if number < 100 * size else 0}f}{unit}"
    return f"{number:.0f}"


def duration(seconds: float) -> str:
    """Return seconds as a clock shows them."""
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def score(value: float | None) -> str:
    """Return a score with three significant digits or more."""
    if value is None:
        return "n/a"
    if 0 < abs(value) < 0.1:
        return f"{value:.3g}"
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.3f}"


def shorten(path: Path) -> str:
    """Return a path as the user would type it."""
    here = Path.cwd()
    return shlex.quote(str(path.relative_to(here) if path.is_relative_to(here) else path))


COUNTS = ("cars_passed", "episode_steps")


def describe_result(result: dict[str, Any]) -> str:
    """Return a test's result as one line."""
    text = f"{score(result['return_mean'])} ± {score(result['return_std'])}"
    if "success_rate" in result:
        text += f", success rate {result['success_rate']:.2f},"
    text += "".join(f" {k.replace('_', ' ')} {result[k]:.1f}," for k in COUNTS if k in result)
    return f"{text} over {result['episodes']} episodes ({result['backend']} backend)"


def describe_info(result: dict[str, Any]) -> str:
    """Return a test's means of the numbers in the environment's info, or "" if it gave none."""
    means = [
        f"{key.removeprefix('info/')} {score(value)}"
        for key, value in result.items()
        if key.startswith("info/")
    ]
    return f"Means of its info: {', '.join(means)}" if means else ""


def describe_tasks(result: dict[str, Any]) -> list[str]:
    """Return a line on the return before adapting, and on each seen and unseen task, if any."""
    lines = []
    if "return_before" in result:
        lines.append(f"Before adapting {score(result['return_before'])}")
    lines += map(_describe_task, result.get("tasks", ()))
    if unseen := result.get("unseen"):
        lines.append(f"Unseen tasks {_describe_returns(unseen)}")
        lines += map(_describe_task, unseen["tasks"])
    return lines


def task_name(task: dict[str, Any]) -> str:
    """Return a task's kwargs as a label."""
    return " ".join(f"{key}={json.dumps(value)}" for key, value in task.items()) or "unchanged"


def _describe_task(figures: dict[str, Any]) -> str:
    return f"  {task_name(figures['task'])}: {_describe_returns(figures)}"


def _describe_returns(figures: dict[str, Any]) -> str:
    text = f"{score(figures['return_mean'])} ± {score(figures['return_std'])}"
    if "return_before" in figures:
        text += f" ({score(figures['return_before'])} before adapting)"
    return text


class _Moment(NamedTuple):
    """How far a run had come after an iteration."""

    seconds: float
    steps: int
    done: float  # the share of its budget


class Progress:
    """Tells the user how a run is going, unless it is quiet."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self._bar: Any = None
        self._line = notebook.LiveLine() if notebook.in_a_kernel() and not quiet else None
        self._trained: tuple[float, str] | None = None  # the last line on an iteration
        self._stage = ""
        self._printed = -float("inf")
        self._recent: deque[_Moment] = deque()

    def say(self, text: str) -> None:
        """Print a message that stays, above any live line."""
        with contextlib.suppress(OSError):  # a lost terminal or a full log must not end a run
            if self._bar:
                self._bar.console.print(text, markup=False, highlight=False, soft_wrap=True)
            elif not self.quiet:
                print(text, flush=True)

    def stage(self, name: str, done: float) -> None:
        """Show work other than iterations, such as pretraining."""
        self._show(name, done, f"{name} {done:.0%}")

    def iteration(
        self, row: dict[str, Any], best: float | None, done: float, cut: str = ""
    ) -> None:
        """Show a row of the metrics. `cut` says how training's episodes are cut short."""
        now = _Moment(row["time/seconds"], row["steps"], done)
        then = self._a_while_before(now)
        seconds = now.seconds - then.seconds
        speed = (now.steps - then.steps) / seconds if seconds > 0 else row["time/steps_per_second"]
        if done > then.done:
            clock = f"{duration(max(1 - done, 0) * seconds / (done - then.done))} left"
        elif done:
            clock = f"{duration(max(1 - done, 0) * now.seconds / done)} left"
        else:
            clock = duration(now.seconds)
        parts = [
            f"iteration {row['iteration']}",
            f"{count(now.steps)} steps",
            f"{count(speed)} steps/s",
            f"return {score(row.get('train/return_mean'))}" + (f" ({cut})" if cut else ""),
            f"best validation {score(best)}",
            clock,
        ]
        self._trained = (done, "  ".join(parts))
        self._show("training", *self._trained, force=done >= 1)

    def close(self) -> None:
        if self._line and self._trained:  # this is what the notebook keeps
            self._line.show(*self._trained, force=True)
        if self._bar:
            with contextlib.suppress(OSError):
                self._bar.stop()
            self._bar = None

    def _a_while_before(self, now: _Moment) -> _Moment:
        """Note a moment, and return the one from which the recent pace is measured."""
        if self._stage != "training":
            self._recent.clear()
        self._recent.append(now)
        while len(self._recent) > 2 and now.seconds - self._recent[1].seconds > PACE_SECONDS:
            self._recent.popleft()
        return self._recent[0]

    def _show(self, stage: str, done: float, text: str, force: bool = False) -> None:
        changed = stage != self._stage
        self._stage = stage
        if self.quiet:
            return
        if self._line:
            self._line.show(done, text, changed or force)
        # Open MPI gives every rank a terminal, even when the output goes to a log.
        elif sys.stdout.isatty() and not mpi.started_ranks():
            self._bar = self._bar or _start_bar()
            self._bar.update(self._bar.task_ids[0], completed=done, description=text)
        elif changed or force or time.monotonic() - self._printed > LINE_SECONDS:
            self._printed = time.monotonic()
            self.say(text)


def _start_bar() -> Any:
    from rich import progress

    text = progress.TextColumn("{task.description}", markup=False)
    bar = progress.Progress(progress.BarColumn(12), text, transient=True, refresh_per_second=4)
    bar.add_task("", total=1)
    bar.start()
    return bar
