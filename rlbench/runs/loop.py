"""The one training loop, for every algorithm."""

import contextlib
import copy
import math
import shutil
from collections.abc import Callable
from typing import Any

import numpy as np

from rlbench.algos.extras import HasExtras
from rlbench.errors import Interrupted
from rlbench.launchers.launcher import Launcher, TaskError
from rlbench.loggers.logger import Logger
from rlbench.rollout.episodes import with_last_returns
from rlbench.runs.final_test import take_test
from rlbench.runs.journal import Journal
from rlbench.runs.saving import Saver
from rlbench.runs.settings import Job
from rlbench.runs.tally import Row
from rlbench.runs.validation import Validation
from rlbench.system import signals
from rlbench.system.plain import strict

INVALID_WARNING = (
    "The environment or the policy produced NaN or infinity. Such episodes were ranked last, and "
    "nothing was learned from those steps; the metrics count them as invalid_episodes."
)
OVERSHOOT_WARNING = (
    "The run took {:,} steps for a budget.steps of {:,}, since an iteration is never cut short. "
    "Give more steps, or make the iterations smaller."
)
MAX_OVERSHOOT = 1.25  # times budget.steps

Callback = Callable[[Row], Any]  # takes a row, and returns True to stop


class Training:
    """Steps an algorithm until its budget is spent, and then tests its best policy."""

    def __init__(
        self, job: Job, journal: Journal, launcher: Launcher, callback: Callback | None = None
    ) -> None:
        self.job = job
        self.settings = job.settings
        self.journal = journal
        self.launcher = launcher
        self.callback = callback
        self.logger = Logger(None, journal.folder, journal.progress.say)
        launcher.remembered = {}
        self._closing = contextlib.ExitStack()
        self.algorithm = job.build(
            launcher, pause=self._settle, warn=journal.warn, on_close=self._closing.callback
        )
        self.validation = Validation(job, journal, launcher)
        self.saver = Saver(job, journal, launcher, self.algorithm)

    def run(self) -> None:
        """Go on from the checkpoint that the saver has restored, if it has."""
        self.launcher.on_wait = self._pause
        self.launcher.warn = self.journal.warn
        self.journal.start_clock()
        try:
            stopped = self._train()
        except (Interrupted, TaskError):
            self.saver.save()
            raise
        self.saver.save()

        # Nothing later is checkpointed, so a larger budget goes on as if we had never stopped.
        self.launcher.on_wait = signals.check
        self.launcher.remembered = None
        self.launcher.drop_tasks()
        if stopped:
            self._stop()
        else:
            self._finish()

    def close(self) -> None:
        """Stop the workers, those of an algorithm that has its own included."""
        self._closing.close()
        self.launcher.close()

    def _train(self) -> bool:
        """Iterate until the budget is spent. Return whether the callback stopped it before."""
        tally = self.journal.tally
        if tally.untrained:
            self.validation.score_untrained(self.algorithm.policy())
            self.launcher.remembered = {}
        stopped = False
        while not stopped and (tally.unvalidated or not self._spent()):
            row = self._iterate()
            if not self._spent():  # The last row may yet gain a validation, so it waits.
                stopped = self._pass_on(row, on_error=self.saver.save)
            self._settle()
        return stopped

    def _iterate(self) -> Row:
        journal, tally = self.journal, self.journal.tally
        if tally.unvalidated is None:
            tally.unvalidated = strict(self.algorithm.step())
            self.launcher.remembered = {}
        metrics = with_last_returns(dict(tally.unvalidated), tally.row or {})
        steps = metrics.pop("steps")

        iteration = tally.iterations + 1
        if iteration % self.settings.eval.every == 0:
            metrics |= self.validation.validate(self.algorithm.policy(), iteration)
        if any(key.endswith("invalid_episodes") for key in metrics):
            journal.warn(INVALID_WARNING)

        row = journal.add_row(steps, metrics)
        done = min(self._budget_used(), 1.0)
        if self.settings.algo.capabilities.learns:
            journal.progress.iteration(row, tally.best_score, done, _how_episodes_are_cut(self.job))
        return row

    def _pass_on(self, row: Row, on_error: Callable[[], None] = lambda: None) -> bool:
        """Give a row to the logger and the callback. Return whether the latter asks to stop."""
        self.logger.log(row)
        try:
            answer = self.callback and self.callback(copy.deepcopy(row))
        except BaseException:
            on_error()
            raise
        # Not whatever is truthy, since `file.write` and the like return a count.
        return answer is True or answer is np.True_

    def _stop(self) -> None:
        """End for now, with the best policy so far in its file. The test stays unseen."""
        journal, tally = self.journal, self.journal.tally
        assert tally.row
        if "eval/return_mean" not in tally.row:
            self.validation.validate(self.algorithm.policy(), tally.iterations)
        self._write_extras()
        journal.record["status"] = "interrupted"
        journal.diagnose()
        journal.write_record()
        journal.progress.say(f"The callback stopped the run after iteration {tally.iterations}.")

    def _finish(self) -> None:
        journal, tally = self.journal, self.journal.tally
        assert tally.row
        if (limit := self.settings.budget.steps) and tally.steps > MAX_OVERSHOOT * limit:
            journal.warn(OVERSHOOT_WARNING.format(tally.steps, limit))
        if "eval/return_mean" not in tally.row:
            tally.row |= self.validation.validate(self.algorithm.policy(), tally.iterations)
            journal.folder.end_rows_with(tally.row)
        self._pass_on(tally.row)

        on_reference = self.validation.choose_on_the_reference()
        journal.write_record()
        journal.record["validation"] |= on_reference
        self._write_extras()

        tested = take_test(self.job, self.validation.best, self.launcher, journal.progress)
        if "invalid_episodes" in tested["result"]:
            journal.warn(INVALID_WARNING)
        journal.take_notices()
        journal.diagnose()
        journal.record.update(tested, status="finished")
        journal.folder.write_record(journal.record)
        if not self.settings.checkpoint.keep_finished:
            shutil.rmtree(journal.folder.checkpoint_dir)

    def _write_extras(self) -> None:
        if not isinstance(self.algorithm, HasExtras):
            return
        folder, best = self.journal.folder, self.journal.tally.best
        assert best
        rows = [row for row in folder.readable_rows() if row["iteration"] <= best["iteration"]]
        extras = self.algorithm.extras(rows)
        for name, table in extras.tables.items():
            folder.write_table(name, table)
        if extras.archive:
            from rlbench.runs.archive import write_archive  # It loads Matplotlib.

            self.journal.record["archive"] = write_archive(folder, extras.archive)

    def _budget_used(self) -> float:
        tally = self.journal.tally
        return self.settings.budget.used(
            steps=tally.steps, iterations=tally.iterations, seconds=tally.seconds
        )

    def _spent(self) -> bool:
        tally, target = self.journal.tally, self.settings.budget.target
        reached = target is not None and tally.best_score is not None and tally.best_score >= target
        done = reached or not self.settings.algo.capabilities.learns
        return tally.iterations > 0 and (done or self._budget_used() >= 1)

    def _settle(self, stage: str = "", done: float = 0.0) -> None:
        """A pause at which the state holds all that has come of earlier tasks."""
        self.launcher.remembered = {}
        if stage:
            self.journal.progress.stage(stage, done)
        self._pause()

    def _pause(self) -> None:
        """A moment at which the state is whole: stop if asked to, and save if it is time."""
        self.journal.take_notices()
        signals.check()
        self.saver.save_if_due()


def _how_episodes_are_cut(job: Job) -> str:
    """Say how training's episodes differ from whole ones, if they do."""
    shaping = job.settings.env.shaping
    if shaping.max_steps and shaping.max_steps < (job.info.max_steps or math.inf):
        return f"episodes cut to {shaping.max_steps:,} steps"
    if generations := job.settings.algo.short_generations:
        return f"episodes cut until generation {generations:,}"
    return "stalled episodes cut" if shaping.patience else ""
