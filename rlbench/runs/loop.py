"""The one training loop, for every algorithm: budgets, validation, checkpoints and the test."""

import contextlib
import copy
import math
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlbench import notices, references, seeding, signals
from rlbench.algos.archive import KeepsArchive
from rlbench.algos.pbt.schedule import schedule
from rlbench.algos.pbt.settings import TruncationSettings
from rlbench.atomic import write
from rlbench.errors import Interrupted
from rlbench.launchers.launcher import Launcher, TaskError
from rlbench.loggers.logger import Logger
from rlbench.loggers.progress import Progress
from rlbench.plain import strict
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import summarise
from rlbench.rollout.evaluate import RolloutWorkers
from rlbench.runs import channel, checkpoint, guard, migrate
from rlbench.runs.folder import FORMAT, RunFolder
from rlbench.runs.settings import Job, to_config

MAX_SAVING_SHARE = 0.05  # of the run's time: slow checkpoints are spaced further apart
INVALID_WARNING = (
    "The environment or the policy produced NaN or infinity. Such episodes were ranked last and "
    "kept out of all learning; the metrics count them as invalid_episodes."
)
LOST_ROWS_WARNING = (
    "metrics.jsonl was damaged, and has lost {:,} of its rows. The curves have a gap; the policy "
    "and the result are not affected."
)
MAX_OVERSHOOT = 1.25  # times budget.steps

Callback = Callable[[dict[str, Any]], Any]  # takes a row, and returns True to stop


@dataclass
class Tally:
    """The loop's own part of a checkpoint."""

    iterations: int = 0
    steps: int = 0
    seconds: float = 0.0
    row: dict[str, Any] | None = None  # the last one written
    unvalidated: dict[str, Any] | None = None  # the metrics of a step that is not yet a row
    best: dict[str, Any] | None = None  # the best validation: its score, iteration and policy
    warnings: list[str] = field(default_factory=list)
    finalists: list[guard.Validated] = field(default_factory=list)  # if there is a guard
    untrained: bool = False  # the policy from before the first step is yet to be validated


class Training:
    """Steps an algorithm until its budget is spent, and then tests its best policy."""

    def __init__(
        self,
        job: Job,
        folder: RunFolder,
        record: dict[str, Any],
        launcher: Launcher,
        progress: Progress,
        callback: Callback | None = None,
    ) -> None:
        self.settings, self.info = job.settings, job.info
        self.setup = job.setup
        self.folder, self.record = folder, record
        self.launcher, self.progress, self.callback = launcher, progress, callback
        self.logger = Logger(None, folder, progress.say)
        self.tally = Tally(untrained=True)
        self.workers = RolloutWorkers.of(launcher, job.settings.env, job.info)
        launcher.remembered = {}
        notices.take()  # those of whatever this process did before
        self._closing = contextlib.ExitStack()
        self.algorithm = job.build(
            launcher, pause=self._settle, warn=self.warn, on_close=self._closing.callback
        )
        self._saving_seconds = 0.0

    def restore(self) -> None:
        """Take up the last checkpoint, if there is one."""
        found: list[str] = []
        if state := checkpoint.load(self.folder.checkpoint_dir, found.append):
            config = to_config(self.settings)
            named = references.in_policies(state) - references.in_config(config)
            if named and not references.trusted():
                raise references.refusal(self.folder.checkpoint_dir, named)
            state = migrate.checkpoint(state, self.setup, config)
            self.tally = Tally(**state["tally"])
            self.launcher.remembered = state["tasks"]
            self.algorithm.restore(state["algorithm"])
            self.progress.say(f"Continuing after iteration {self.tally.iterations}.")
        for message in found:
            self.warn(message)

    def rewind_folder(self) -> None:
        """Undo what was written after the checkpoint."""
        if lost := self.tally.iterations - self.folder.end_rows_with(self.tally.row):
            self.warn(LOST_ROWS_WARNING.format(lost))
        if self.tally.best:
            self._write_policy()
        for snapshot in self.folder.snapshot_dir.glob("*.safetensors"):
            if snapshot.stem.isdigit() and int(snapshot.stem) > self.tally.iterations:
                snapshot.unlink()

    def run(self) -> None:
        self._started = time.monotonic() - self.tally.seconds
        self._saved = time.monotonic()
        self.launcher.on_wait, self.launcher.warn = self._pause, self.warn
        stopped = False
        try:
            if self.tally.untrained:
                self._validate_untrained()
            while not stopped and (self.tally.unvalidated or not self._spent()):
                self._iterate()
                # The last row may yet gain a validation, so it is passed on later.
                stopped = not self._spent() and self._pass_on_row(on_error=self._save)
                self._settle()
        except (Interrupted, TaskError):
            self._save()
            raise
        self._save()
        # Nothing later is checkpointed, so a larger budget goes on as if we had never stopped.
        self.launcher.on_wait, self.launcher.remembered = signals.check, None
        self.launcher.drop_tasks()
        if isinstance(self.algorithm, KeepsArchive):
            from rlbench.runs.archive import write_archive  # It loads Matplotlib.

            self.record["archive"] = write_archive(self.folder, self.algorithm.archive())
        if stopped:
            self._stop()
        else:
            self._finish()

    def close(self) -> None:
        """Stop the workers, those of an algorithm that has its own included."""
        self._closing.close()
        self.launcher.close()

    def warn(self, message: str) -> None:
        if message not in self.tally.warnings:
            self.tally.warnings.append(message)
            self.progress.say(f"Warning: {message}")
            self.record["warnings"] = self.tally.warnings  # A run may fail before it is saved.

    def _take_notices(self) -> None:
        for message in notices.take():
            self.warn(message)

    def _iterate(self) -> None:
        tally = self.tally
        if tally.unvalidated is None:
            tally.unvalidated = strict(self.algorithm.step())
            self.launcher.remembered = {}
        iteration, metrics = tally.iterations + 1, dict(tally.unvalidated)
        steps = metrics.pop("steps")
        if iteration % self.settings.eval.every == 0:
            metrics |= self._validate(iteration)
        if any(key.endswith("invalid_episodes") for key in metrics):
            self.warn(INVALID_WARNING)

        now, before = self._clock(), tally.row["time/seconds"] if tally.row else 0.0
        times = {"time/seconds": now, "time/steps_per_second": steps / max(now - before, 1e-9)}
        row = {"iteration": iteration, "steps": tally.steps + steps, **metrics, **times}
        self.folder.append_row(row)
        tally.iterations, tally.steps, tally.seconds = iteration, row["steps"], now
        tally.row, tally.unvalidated = row, None
        self.progress.iteration(row, self._best_score(), min(self._used(), 1.0), self._cut())

    def _pass_on_row(self, on_error: Callable[[], None] = lambda: None) -> bool:
        """To the logger and the callback. Returns whether the latter asks to stop."""
        assert self.tally.row
        self.logger.log(self.tally.row)
        try:
            answer = self.callback and self.callback(copy.deepcopy(self.tally.row))
        except BaseException:
            on_error()
            raise
        # Not whatever is truthy, since `file.write` and the like return a count.
        return answer is True or answer is np.True_

    def _score(self, policy: PolicyData) -> dict[str, Any]:
        seeds = seeding.validation_seeds(self.settings.seed, self.settings.eval.validation_episodes)
        episodes = self.workers.score("validation", policy, seeds)
        summary: dict[str, Any] = strict(summarise(episodes, self.info.agents))
        return summary

    def _validate_untrained(self) -> None:
        """A curve's point at step 0. It is no row, and has no say in which policy is saved."""
        policy = self.algorithm.policy()
        if policy.arrays:  # some algorithms have no weights until their first iteration
            self.record["initial_validation"] = self._score(policy)
            self.folder.write_record(self.record)
        self.tally.untrained, self.launcher.remembered = False, {}

    def _validate(self, iteration: int) -> dict[str, Any]:
        """Score the present policy, and keep it if it is the best so far."""
        policy, best = self.algorithm.policy(), self.tally.best
        summary = self._score(policy)
        score = summary["return_mean"]
        found = {"score": score, "iteration": iteration, "policy": (policy.spec, policy.arrays)}
        if self.settings.eval.reference_episodes:
            self.tally.finalists = guard.shortlist(self.tally.finalists, found)
        # A tie goes to the later policy, which has trained for longer.
        if not best or best["score"] is None or (score is not None and score >= best["score"]):
            self.tally.best = found
            self._write_policy()
        if self.settings.checkpoint.snapshots:
            self.folder.snapshot_dir.mkdir(exist_ok=True)
            write(self.folder.snapshot_dir / f"{iteration:06d}.safetensors", storage.encode(policy))
        return {f"eval/{name}": value for name, value in summary.items()}

    def _stop(self) -> None:
        """End for now, with the best policy so far in its file. The test stays unseen."""
        assert self.tally.row
        if "eval/return_mean" not in self.tally.row:
            self._validate(self.tally.iterations)
        self.record.update(status="interrupted")
        self._update_record()
        self.progress.say(f"The callback stopped the run after iteration {self.tally.iterations}.")

    def _finish(self) -> None:
        settings, tally = self.settings, self.tally
        assert tally.row
        if (limit := settings.budget.steps) and tally.steps > MAX_OVERSHOOT * limit:
            self.warn(
                f"The run took {tally.steps:,} steps for a budget.steps of {limit:,}, since an "
                "iteration is never cut short. Give more steps, or make the iterations smaller."
            )
        if "eval/return_mean" not in tally.row:
            tally.row |= self._validate(tally.iterations)
            self.folder.end_rows_with(tally.row)
        if isinstance(settings.pbt, TruncationSettings) and tally.best:
            rows = self.folder.readable_rows()
            if rows := [row for row in rows if row["iteration"] <= tally.best["iteration"]]:
                self.folder.write_table("schedule.csv", schedule(rows, settings.pbt))
        self._pass_on_row()
        on_reference = self._choose_on_the_reference()
        self._update_record()
        self.record["validation"] |= on_reference

        env, seeds = settings.env.reference(), seeding.test_seeds(settings.eval.episodes)
        if settings.eval.final == "validation":
            env = settings.env
            seeds = seeding.validation_seeds(settings.seed, len(seeds), fresh=True)
        workers, done_before = (
            RolloutWorkers.of(self.launcher, env, self.info),
            self.launcher.tasks_done,
        )
        self.launcher.on_wait = lambda: self._show_test(done_before, len(workers.cut(len(seeds))))
        summary = summarise(workers.score("the test", self._best(), seeds), self.info.agents)
        if "invalid_episodes" in summary:
            self.warn(INVALID_WARNING)
        if channel.speaks(self._best()):
            self.launcher.on_wait = signals.check
            self.record |= strict(channel.examine(self._best(), workers, self.info, seeds, summary))
        self._take_notices()
        scored = {"episodes": len(seeds), "backend": env.backend, "seeds": settings.eval.final}
        self.record.update(status="finished", result=strict(summary | scored))
        self.folder.write_record(self.record)
        if not settings.checkpoint.keep_finished:
            shutil.rmtree(self.folder.checkpoint_dir)

    def _choose_on_the_reference(self) -> dict[str, float]:
        settings, env = self.settings, self.settings.env.reference()
        if not self.tally.finalists or env == settings.env:
            return {}
        self.progress.stage("choosing on the reference", 0.0)
        seeds = seeding.validation_seeds(settings.seed, settings.eval.reference_episodes)
        reference = RolloutWorkers.of(self.launcher, env, self.info)
        choice = guard.choose(self.tally.finalists, self.workers, reference, seeds)
        self.tally.best = choice.chosen
        self._write_policy()
        if choice.warning:
            self.warn(choice.warning)
        return {"reference_return": choice.reference_return}

    def _show_test(self, done_before: int, tasks: int) -> None:
        signals.check()
        self.progress.stage("testing", (self.launcher.tasks_done - done_before) / tasks)

    def _cut(self) -> str:
        """How training's episodes differ from whole ones, if they do."""
        shaping = self.settings.env.shaping
        if shaping.max_steps and shaping.max_steps < (self.info.max_steps or math.inf):
            return f"episodes cut to {shaping.max_steps:,} steps"
        return "stalled episodes cut" if shaping.patience else ""

    def _used(self) -> float:
        tally = self.tally
        return self.settings.budget.used(
            steps=tally.steps, iterations=tally.iterations, seconds=tally.seconds
        )

    def _spent(self) -> bool:
        target, best = self.settings.budget.target, self._best_score()
        reached = target is not None and best is not None and best >= target
        return self.tally.iterations > 0 and (reached or self._used() >= 1)

    def _settle(self, stage: str = "", done: float = 0.0) -> None:
        """A pause at which the state holds all that has come of earlier tasks."""
        self.launcher.remembered = {}
        if stage:
            self.progress.stage(stage, done)
        self._pause()

    def _pause(self) -> None:
        """A moment at which the state is whole: stop if asked to, and save if it is time."""
        self._take_notices()
        signals.check()
        interval = self.settings.checkpoint.every_seconds
        if interval:
            interval = max(interval, self._saving_seconds / MAX_SAVING_SHARE)
        if time.monotonic() - self._saved >= interval:
            self._save()

    def _save(self) -> None:
        start = time.monotonic()
        self.folder.sync_rows()
        tally = vars(self.tally) | {"seconds": self._clock()}
        state = {
            "format": FORMAT,
            "tally": tally,
            "algorithm": self.algorithm.state(),
            "tasks": self.launcher.remembered,
        }
        checkpoint.save(self.folder.checkpoint_dir, state)
        self._update_record()
        self._saved = time.monotonic()
        self._saving_seconds = self._saved - start

    def _update_record(self) -> None:
        tally = self.tally
        self.record.update(
            steps=tally.steps,
            iterations=tally.iterations,
            seconds=self._clock(),
            validation=tally.best
            and {"return_mean": tally.best["score"], "iteration": tally.best["iteration"]},
            warnings=tally.warnings,
        )
        self.folder.write_record(self.record)

    def _best_score(self) -> float | None:
        return self.tally.best["score"] if self.tally.best else None

    def _best(self) -> PolicyData:
        assert self.tally.best
        return PolicyData(*self.tally.best["policy"])

    def _write_policy(self) -> None:
        write(self.folder.policy_file, storage.encode(self._best()))

    def _clock(self) -> float:
        return time.monotonic() - self._started
