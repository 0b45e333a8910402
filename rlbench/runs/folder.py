"""The files of a run folder. Whole files are replaced atomically."""

import contextlib
import csv
import hashlib
import io
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.runs import lock, migrate
from rlbench.system.atomic import write
from rlbench.system.plain import strict

FORMAT = 2
SWEEPS = "sweeps"  # the folder of sweeps' trials, below output_dir
STATUSES = ("running", "finished", "interrupted", "failed")


class RunFolder:
    """Reads and writes one run's files, and names those that are damaged."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(os.path.abspath(os.path.expanduser(path)))
        self.record_file = self.path / "run.json"
        self.config_file = self.path / "config.yaml"
        self.metrics_file = self.path / "metrics.jsonl"
        self.policy_file = self.path / storage.FILE_NAME
        self.checkpoint_dir = self.path / "checkpoint"
        self.snapshot_dir = self.path / "snapshots"

    def exists(self) -> bool:
        return self.record_file.is_file()

    def record(self) -> dict[str, Any]:
        """The content of `run.json`."""
        if not self.exists():
            raise InputError(f"{self.path}: not a run folder, since it has no run.json.")
        try:
            record: dict[str, Any] = json.loads(self.record_file.read_bytes())
            newer = record["format"] > FORMAT
            if not newer and record["status"] not in STATUSES:
                raise ValueError(f"unknown status {record['status']!r}")
            record = migrate.record(record, self.stored_config)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, OSError) as error:
            raise InputError(f"{self.record_file}: damaged ({error!r}).") from None
        if newer:
            raise InputError(
                f"{self.record_file}: has format {record['format']}, and this rlbench reads up to "
                f"{FORMAT}. Upgrade rlbench."
            )
        return record

    def status(self, record: dict[str, Any]) -> str:
        """The recorded status, or `died` for a running run that no process holds."""
        dead = record["status"] == "running" and not lock.is_held(self.path)
        return "died" if dead else str(record["status"])

    def variant(self) -> str:
        return variant_id(self.record())

    def config(self) -> dict[str, Any]:
        """The run's settings, with the keys that this rlbench has."""
        stored, version = self.stored_config(), self.record()["format"]
        try:
            return migrate.config(stored, version)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self.config_file}: damaged ({error!r}).") from None

    def stored_config(self) -> dict[str, Any]:
        """The content of `config.yaml`, which is what the run's owner signed."""
        try:
            loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
            config = yaml.load(self.config_file.read_bytes(), loader)
        except (yaml.YAMLError, OSError) as error:
            raise InputError(f"{self.config_file}: damaged ({error}).") from None
        groups = ("algo", "env", "model", "budget", "eval")
        if not isinstance(config, dict) or not all(isinstance(config.get(g), dict) for g in groups):
            raise InputError(f"{self.config_file}: damaged (a group of settings is missing).")
        return config

    def lines(self) -> list[bytes]:
        """The whole lines of the metrics. A kill can leave half of one after them."""
        return (
            self.metrics_file.read_bytes().split(b"\n")[:-1] if self.metrics_file.exists() else []
        )

    def metrics(self) -> list[dict[str, Any]]:
        try:
            rows: list[dict[str, Any]] = json.loads(b"[" + b",".join(self.lines()) + b"]")
        except ValueError as error:
            raise InputError(f"{self.metrics_file}: damaged ({error}).") from None
        return rows

    def readable_rows(self) -> list[dict[str, Any]]:
        """What is left of metrics that may be damaged: one row at most for each iteration."""
        rows = {}
        for line in self.lines():
            with contextlib.suppress(ValueError, KeyError, TypeError):
                row = json.loads(line)
                rows[row["iteration"]] = row
        return list(rows.values())

    def has_policy(self) -> bool:
        try:
            return bool(storage.read(self.policy_file))
        except InputError:
            return False

    def is_writable(self) -> bool:
        paths = (self.path, self.path / lock.FILE_NAME, self.metrics_file, self.checkpoint_dir)
        return all(os.access(path, os.W_OK) for path in paths if path.exists())

    def write_record(self, record: dict[str, Any]) -> None:
        write(self.record_file, (json.dumps(strict(record), indent=2) + "\n").encode())

    def write_config(self, config: dict[str, Any]) -> None:
        write(
            self.config_file, yaml.safe_dump(config, sort_keys=False, allow_unicode=True).encode()
        )

    def write_table(self, name: str, rows: list[dict[str, Any]]) -> None:
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write(self.path / name, text.getvalue().encode())

    def append_row(self, row: dict[str, Any]) -> None:
        with self.metrics_file.open("ab") as file:
            file.write(_line(row))

    def sync_rows(self) -> None:
        with self.metrics_file.open("ab") as file:
            os.fsync(file.fileno())

    def end_rows_with(self, row: dict[str, Any] | None) -> int:
        """Make `row` the last of the metrics, and return how many rows they then have."""
        rows = []
        if row:
            rows = [*(r for r in self.readable_rows() if r["iteration"] < row["iteration"]), row]
        write(self.metrics_file, b"".join(map(_line, rows)))
        return len(rows)


def _line(row: dict[str, Any]) -> bytes:
    return json.dumps(strict(row), allow_nan=False).encode() + b"\n"


def run_around(policy: str | os.PathLike[str]) -> RunFolder:
    """The run that a path is, or holds it as its policy or a snapshot. It may not exist."""
    path = RunFolder(Path(policy)).path
    folders = (RunFolder(place) for place in (path, *path.parents[:2]))
    return next((folder for folder in folders if folder.exists()), RunFolder(path))


def find_runs(root: Path, skip: tuple[str, ...] = ()) -> Iterator[RunFolder]:
    """The run folders at or below `root`. Hidden folders and those in `skip` are passed over."""
    for folder, children, files in os.walk(root):
        if "run.json" in files or ("config.yaml" in files and "metrics.jsonl" in files):
            children.clear()
            yield RunFolder(folder)
        else:
            children[:] = sorted(name for name in children if name[0] != "." and name not in skip)


def find_named_runs(roots: Iterable[str | os.PathLike[str]]) -> list[RunFolder]:
    """The runs below folders that the user named. Sweeps' trials count only if named too."""
    found: dict[Path, RunFolder] = {}
    roots = [Path(root).expanduser() for root in roots]
    for root in roots:
        if not os.path.isdir(root):
            raise InputError(f"{root}: no such folder.")
        found |= {run.path.resolve(): run for run in find_runs(Path(root), skip=(SWEEPS,))}
    if not found:
        named = ", ".join(map(str, roots))
        raise InputError(f"{named}: no runs there. For a sweep's trials, name its own folder.")
    return list(found.values())


def variant_id(record: dict[str, Any]) -> str:
    """The same for runs that differ only in their seed."""
    key = json.dumps([record["hash"], record["code"]], sort_keys=True)
    return f"v{hashlib.sha256(key.encode()).hexdigest()[:10]}"
