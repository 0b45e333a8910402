"""Carrying out a job in its folder: start it, continue it, or find it already done."""

import contextlib
import datetime
import errno
import functools
import os
import shlex
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlbench.errors import InputError, RunError
from rlbench.launchers.factory import open_launcher
from rlbench.loggers.logger import Logger, open_logger
from rlbench.loggers.progress import Progress, shorten
from rlbench.media import pictures
from rlbench.policies import storage
from rlbench.runs import (
    checkpoint,
    diagnosis,
    failure,
    fingerprint,
    lock,
    owner,
    preflight,
    provenance,
    shipping,
)
from rlbench.runs.folder import FORMAT, RunFolder
from rlbench.runs.journal import LOST_ROWS_WARNING, Journal
from rlbench.runs.loop import Callback, Training
from rlbench.runs.result import Run
from rlbench.runs.settings import Job, hash_of, identity_of, to_config
from rlbench.system import machine, signals
from rlbench.usercode import arguments, lookup

REPLACED = ".replaced"  # hidden, so reports do not look there
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)

LoggerFor = Callable[[RunFolder], Logger]


def execute(
    job: Job,
    progress: Progress,
    resuming: Path | None = None,
    callback: Callback | None = None,
    logger_for: LoggerFor | None = None,
) -> Run:
    """Train a job's run, or go on with it, and return it.

    `resuming` is the folder of an explicit `resume`, which accepts edited code and budgets.
    `logger_for` opens the run's logger, in the place of the one that its settings choose.
    """
    logger_for = logger_for or functools.partial(open_logger, job.settings.logger, say=progress.say)
    folder = RunFolder(resuming or job.path)
    settings = job.settings
    has_workers = settings.launcher.name != "local" or settings.algo.capabilities.own_processes
    try:
        with (
            lookup.inside(job.launch_folder),
            shipping.to_workers(settings.env, shipping.beside_env(settings), has_workers),
            machine.one_thread(),
            signals.deferred(),
        ):
            _make_folder(folder)
            if job.settings.fresh and not resuming and not _requeued():
                _move_aside(folder, progress)
            with lock.holding(folder.path) if folder.is_writable() else contextlib.nullcontext():
                return _execute(job, folder, progress, resuming is not None, callback, logger_for)
    except OSError as error:
        if error.errno not in _DISK_ERRORS:
            raise
        raise RunError(
            f"{folder.path}: cannot write ({error.strerror}). The last checkpoint is intact: "
            "mend that, and the same command continues."
        ) from None
    finally:
        progress.close()


def _execute(
    job: Job,
    folder: RunFolder,
    progress: Progress,
    resuming: bool,
    callback: Callback | None,
    logger_for: LoggerFor,
) -> Run:
    code = fingerprint.of(job.settings)
    record = folder.record() if folder.exists() else _new_record(job, code)
    changed = fingerprint.changes(record["code"], code)
    if folder.exists() and not resuming:
        _refuse_changes(job, folder, record, changed)
    if record["status"] == "finished":
        same_budget = _holds_settings(folder, job)
        if same_budget and folder.has_policy():
            return _as_it_is(folder, record, changed, progress)
        _require_checkpoint(folder, same_budget, progress)
    if not folder.is_writable():
        raise _read_only(folder)
    if changed:
        record["code_changes"].append({"iteration": record["iterations"], "changed": changed})
        progress.say(f"Going on with changed code: {', '.join(changed)}.")
    record["code"] = code
    record["env_code"] = {name: code[name] for name in fingerprint.of_environment(job.settings.env)}
    if not resuming or owner.is_own(folder):  # To resume another's run does not make it one's own.
        record["launch_folder"] = job.launch_folder or record["launch_folder"]
        record["owner"] = owner.signature(record["launch_folder"], to_config(job.settings))
    folder = _train(job, folder, record, progress, callback, logger_for)
    return Run(folder.path, record["result"], folder.metrics())


def _require_checkpoint(folder: RunFolder, same_budget: bool, progress: Progress) -> None:
    """A finished run goes on only from a checkpoint: with more budget, or to rebuild its policy."""
    why = "its policy is missing or damaged" if same_budget else "the budget is another"
    if not checkpoint.files(folder.checkpoint_dir):
        raise InputError(
            f"{folder.path}: {why}, and the run kept no checkpoint (checkpoint.keep_finished) "
            "to go on from. Train anew, with fresh=true or the larger budget."
        )
    if same_budget:
        progress.say(f"This run has finished, but {why}. Rebuilding it from the checkpoint.")


def _holds_settings(folder: RunFolder, job: Job) -> bool:
    """Whether the folder's config, if it has one, differs from the job's in its seed at most."""
    return not folder.config_file.exists() or hash_of(folder.config()) == job.settings.hash()


def _as_it_is(
    folder: RunFolder, record: dict[str, Any], changed: list[str], progress: Progress
) -> Run:
    note = f", by older code ({', '.join(changed)} changed since)" if changed else ""
    progress.say(f"This run is already finished{note}.")
    rows = folder.readable_rows()
    if lost := record["iterations"] - len(rows):
        progress.say(f"Warning: {LOST_ROWS_WARNING.format(lost)}")
    return Run(folder.path, record["result"], rows)


def _read_only(folder: RunFolder) -> InputError:
    return InputError(
        f"{folder.path}: you may not write there. Copy the run to a folder of yours and `resume` "
        "that, or give another output_dir or run_dir."
    )


def _train(
    job: Job,
    folder: RunFolder,
    record: dict[str, Any],
    progress: Progress,
    callback: Callback | None,
    logger_for: LoggerFor,
) -> RunFolder:
    settings = job.settings
    launcher = open_launcher(settings.launcher, job.launch_folder)
    with contextlib.ExitStack() as stack:
        stack.callback(launcher.close)
        launcher.warm_up()
        journal = Journal(folder, record, progress)
        training = Training(job, journal, launcher, callback)
        stack.callback(training.close)
        training.saver.restore()  # before anything is written, in case it fails

        named_by_hash = folder.path.name == f"{record['hash']}-seed{settings.seed}"
        rename = named_by_hash and not _holds_settings(folder, job)
        record.update(status="running", result=None, error=None, diagnoses=[], hash=settings.hash())
        record["hardware"]["workers"] = launcher.pool.workers
        folder.write_record(record)
        folder.write_config(to_config(settings) | {"fresh": False, "accept_changes": False})
        record["format"] = FORMAT  # It tells how to read the config, so it follows that.
        folder.write_record(record)
        if rename and folder.path.name != settings.folder_name():
            folder = RunFolder(folder.path.rename(folder.path.with_name(settings.folder_name())))
            journal.folder = folder
        progress.say(
            f"{settings.algo.name} on {settings.env.name} ({settings.env.backend} backend), "
            f"model {settings.model.name}, seed {settings.seed}, "
            f"{launcher.pool.workers} {settings.launcher.name} worker(s)\n{shorten(folder.path)}"
        )
        if idle := preflight.idle_workers(job, launcher.pool.workers):
            progress.say(idle)
        try:
            journal.rewind_rows()
            training.validation.rewind()
            training.logger = logger_for(folder)
            stack.callback(training.logger.close)
            training.run()
        except BaseException as error:
            if isinstance(error, OSError) and not folder.exists():
                raise RunError(
                    f"{folder.path}: was moved or deleted while the run was going. If it was "
                    "moved, `rlbench resume` on its new place goes on from the last checkpoint."
                ) from None
            record.update(_ending_by(error))
            with contextlib.suppress(OSError):
                folder.write_record(record)
            if record["status"] == "failed":
                _explain_failure(journal)
            raise
        training.close()
        _draw(job, folder, progress)
    return folder


def _explain_failure(journal: Journal) -> None:
    """Show what the metrics say of a run that an error has ended, without hiding that error."""
    with contextlib.suppress(OSError, InputError):
        journal.diagnose()
        journal.folder.write_record(journal.record)
        for line in diagnosis.lines(journal.record):
            journal.progress.say(line)


def _ending_by(error: BaseException) -> dict[str, Any]:
    """Return what a run's record says of the exception that ended it."""
    cause = {"outside_cause": failure.has_outside_cause(error)}
    if isinstance(error, KeyboardInterrupt):
        return cause | {"status": "interrupted", "error": None}
    message = arguments.without_variables(str(error).strip() or repr(error))
    return cause | {"status": "failed", "error": message}


def _draw(job: Job, folder: RunFolder, progress: Progress) -> None:
    settings = job.settings
    policy = storage.read(folder.policy_file)
    title = f"{settings.algo.name} on {settings.env.name}, seed {settings.seed}"
    rows = folder.metrics()
    if initial := folder.record().get("initial_validation"):
        rows.insert(0, {"steps": 0, "eval/return_mean": initial["return_mean"]})
    subject = pictures.Subject(title, job.setup, settings.pbt, policy, rows)
    pictures.draw(folder.path, subject, settings.logger.wants_video, progress.say)


def _new_record(job: Job, code: dict[str, str]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "status": "running",
        "steps": 0,
        "iterations": 0,
        "seconds": 0.0,
        "result": None,
        "validation": None,
        "warnings": [],
        "diagnoses": [],
        "error": None,
        "id": uuid.uuid4().hex[:16],
        "hash": job.settings.hash(),
        "command": shlex.join(["python", "-m", "rlbench", *job.overrides]),
        "launch_folder": job.launch_folder,
        "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "code": code,
        "code_changes": [],
        "git_commit": provenance.git_commit(job.launch_folder),
        "versions": provenance.versions(),
        "hardware": provenance.hardware(),
    }


def _refuse_changes(job: Job, folder: RunFolder, record: dict[str, Any], code: list[str]) -> None:
    identity = job.settings.identity()
    if folder.config_file.exists():
        stored = identity_of(folder.config())
        if not _holds_settings(folder, job) or stored["seed"] != identity["seed"]:
            keys = [key for key in stored | identity if stored.get(key) != identity.get(key)]
            raise InputError(
                f"{', '.join(keys)}: {shorten(folder.path)} holds a run with other settings. Use "
                "another run_dir, fresh=true, or `rlbench resume` for a larger budget."
            )
    if code and not job.settings.accept_changes:
        raise InputError(
            f"{shorten(folder.path)}: code has changed since this run: {', '.join(code)}.\n"
            "Add fresh=true to start again (the old folder is kept), or accept_changes=true to "
            "go on with it."
        )


def _make_folder(folder: RunFolder) -> None:
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"output_dir, run_dir: cannot make {folder.path} ({error}).") from None
    if not folder.exists() and any(entry.name[0] != "." for entry in folder.path.iterdir()):
        raise InputError(
            f"run_dir: {folder.path} holds files but no run.json. Name a new or empty folder."
        )


def _requeued() -> bool:
    return os.environ.get("SLURM_RESTART_COUNT", "0") not in ("", "0")


def _move_aside(folder: RunFolder, progress: Progress) -> None:
    if not folder.exists():
        return
    if not folder.is_writable() or not os.access(folder.path.parent, os.W_OK):
        raise _read_only(folder)
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    target = folder.path.parent / REPLACED / f"{folder.path.name}-{stamp}"
    with lock.holding(folder.path):
        target.parent.mkdir(exist_ok=True)
        folder.path.rename(target)
    folder.path.mkdir(exist_ok=True)
    progress.say(f"Moved the earlier run to {shorten(target)}")
