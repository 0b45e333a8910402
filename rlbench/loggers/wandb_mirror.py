"""Mirroring a run folder to Weights & Biases. Live logging and `upload` are the same code."""

import contextlib
import functools
import os
import shlex
import threading
from collections.abc import Callable, Iterator
from typing import Any

from rlbench.errors import InputError, RunError
from rlbench.loggers.logger import Logger, StoredRun
from rlbench.loggers.publishing import publishable
from rlbench.loggers.settings import WandbSettings, place
from rlbench.media.video import RUN_VIDEO
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.system import signals
from rlbench.system.plain import flatten
from rlbench.usercode.arguments import untagged

EXIT_CODES = {"finished": 0, "failed": 1}  # W&B shows any other run, at 255, as killed
OBJECTIVE = "sweep/objective"  # which a trial logs once, for its sweep's search
MAX_DELETIONS = 20  # of one run on the server
# By itself the client sends the git remote, the command line, its folders and the output.
NOTHING_PRIVATE = {
    "console": "off",
    "disable_git": True,
    "disable_code": True,
    "save_code": False,
    "disable_job_creation": True,
    "x_disable_meta": True,
    "x_save_requirements": False,
    "program": "rlbench",
}


@functools.cache
def _load() -> Any:
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    report = threading.excepthook

    def unless_stopping(failure: Any) -> None:
        """The client's threads fail once a signal to the whole job has ended its helper."""
        if not (signals.requested() and getattr(failure.thread, "name", "").startswith("wandb")):
            report(failure)

    threading.excepthook = unless_stopping
    return wandb


def _logged_in() -> bool:
    """Without a prompt, and without the network."""
    try:
        return bool(_load().login(prompt=False, verify=False))
    except Exception:
        return False


def connect(purpose: str) -> Any:
    """Return the wandb module, for a command that is no use without a server."""
    wandb = _load()
    if wandb.setup().settings.mode in ("offline", "disabled", "dryrun"):
        raise InputError(f"{purpose} needs W&B online. Unset WANDB_MODE, or run `wandb online`.")
    if not _logged_in():
        raise InputError(f"{purpose} needs a W&B login. Run `wandb login`, or set WANDB_API_KEY.")
    return wandb


@contextlib.contextmanager
def reporting_errors(what: str) -> Iterator[None]:
    """Turn the client's errors in this block into one that starts with `what`."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        raise RunError(f"{what}: W&B says: {error}") from None


def disconnect() -> None:
    """End the client's helper process, or forget it if a signal has ended it already."""
    with contextlib.suppress(Exception, SystemExit):
        _load().teardown()
    os.environ.pop("WANDB_SERVICE", None)


def _under_a_free_id(start: Callable[..., Any], own: str) -> Any:
    """The id of a run that was deleted on W&B is never free again, so count on from it."""
    for number in range(MAX_DELETIONS):
        try:
            return start(id=f"{own}-{number + 1}" if number else own)
        except _load().Error as error:
            if "deleted" not in str(error):
                raise
    raise RunError(f"This run has been deleted on W&B {MAX_DELETIONS} times.")


def _published(value: Any) -> Any:
    """Return plain data with no home folder and no login in any of its texts."""
    if isinstance(value, dict):
        return {_published(key): _published(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_published(item) for item in value]
    return publishable(value) if isinstance(value, str) else value


class Mirror:
    """One W&B run per run folder. It sends only the rows that the server lacks."""

    def __init__(self, settings: WandbSettings, folder: StoredRun, offline: bool = False) -> None:
        self.wandb = _load()
        self.folder = folder
        record = folder.record()
        config = _published(untagged(folder.config()))
        algo = config["algo"]["name"]
        env = config["env"]["name"]
        # Flat, since a swept `env` would replace a nested one. Reports group by dotless keys.
        flat = dict(flatten(config)) | {"algo": algo, "env": env, "variant": folder.variant()}
        self.trial = "WANDB_SWEEP_ID" in os.environ  # the agent has then chosen the run and project
        entity, project = place(settings.project, settings.entity)
        start = functools.partial(
            self.wandb.init,
            name=f"{algo}-{env}-seed{config['seed']}",
            group=config["study"] or f"{algo}-{env}-{record['hash']}",
            job_type=algo,
            tags=_published(settings.tags),
            config=flat,
            dir=folder.path,
            mode="offline" if offline else settings.mode,
            allow_val_change=True,
            reinit="create_new",
            resume="allow",
            settings=self.wandb.Settings(
                init_timeout=settings.timeout,
                finish_timeout=4 * settings.timeout,
                finish_timeout_raises=True,
                **NOTHING_PRIVATE,
            ),
        )
        here = functools.partial(start, entity=entity, project=project)
        self.run = start() if self.trial else _under_a_free_id(here, record["id"])
        self.run.define_metric("*", step_metric="steps")
        self.sent = max(self.run.step - 1, 0)
        self.complete = self.run.summary.get("final/hash") == record["hash"]
        for row in folder.metrics():
            self.log(row)

    def log(self, row: dict[str, Any]) -> None:
        if row["iteration"] > self.sent:
            self.sent = row["iteration"]
            self.run.log(
                {k: v for k, v in row.items() if v is not None}, step=self.sent, commit=True
            )

    def close(self, preempted: bool = False) -> None:
        record = self.folder.record()
        try:
            if preempted and self.trial:  # the server then hands the trial to the next agent
                self.run.mark_preempting()
            if record["status"] == "finished" and not self.complete:
                self._send_result(record)
        finally:
            self.run.finish(exit_code=EXIT_CODES.get(record["status"], 255))

    def _send_result(self, record: dict[str, Any]) -> None:
        result = record["result"]
        if result["seeds"] == "validation":  # a sweep's objective
            objective = {"steps": record["steps"], "eval/return_mean": result["return_mean"]}
            if self.trial:
                objective[OBJECTIVE] = result["return_mean"]
            self.run.log(objective, step=self.sent + 1, commit=True)
        else:
            self.run.summary.update(_published(dict(flatten(result, "test/"))))
        self.run.summary["final/hash"] = record["hash"]
        if (video := self.folder.path / RUN_VIDEO).exists():
            self.run.summary["video"] = self.wandb.Video(str(video), format="mp4")
        artifact = self.wandb.Artifact(f"policy-{record['id']}", type="model")
        policy = storage.read(self.folder.policy_file)
        with artifact.new_file(storage.FILE_NAME, "wb") as file:
            file.write(storage.encode(PolicyData(_published(policy.spec), policy.arrays)))
        self.run.log_artifact(artifact)


class WandbLogger(Logger):
    """A Mirror whose failures never cost the run."""

    def __init__(
        self, settings: WandbSettings, folder: StoredRun, say: Callable[[str], None]
    ) -> None:
        super().__init__(settings, folder, say)
        self.settings = settings
        self.online = False
        self.mirror: Mirror | None = None
        with self._surviving():
            online = (settings.mode or _load().setup().settings.mode) == "online"
            if online and not _logged_in():
                raise RunError("you are not logged in")
            self.mirror = Mirror(settings, folder)
            self.online = online
        if self.mirror is None:
            with contextlib.suppress(Exception):
                self.mirror = Mirror(settings, folder, offline=True)

    def log(self, row: dict[str, Any]) -> None:
        with self._surviving():
            if self.mirror:
                self.mirror.log(row)

    def close(self) -> None:
        with self._surviving():
            if signals.requested() and self.online:
                self._close_after_a_signal()
            elif self.mirror:
                self.mirror.close()
        if signals.requested():
            disconnect()

    def _close_after_a_signal(self) -> None:
        """A scheduler signals every process, which ends the client's helper too.

        That tells a preemption from a trial that its sweep has stopped for good.
        """
        with contextlib.suppress(Exception):
            if self.mirror:
                return self.mirror.close()
        disconnect()
        return Mirror(self.settings, self.folder).close(preempted=True)

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.mirror = None
            reason = str(error).partition("\n")[0]
            path = shlex.quote(str(self.folder.path))
            self.say(
                f"W&B is out of reach ({reason:.200}), so this run goes on offline.\n"
                f"Send it later with: python -m rlbench upload {path}"
            )
