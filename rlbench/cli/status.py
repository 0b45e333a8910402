"""One line per run below a folder, and then their warnings and diagnoses.

`died` marks a run whose process is gone.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

from rlbench.analysis.names import some
from rlbench.errors import InputError
from rlbench.loggers import progress
from rlbench.loggers.columns import print_table
from rlbench.runs.folder import RunFolder, find_runs

HEADER = ["run", "status", "steps", "time", "validation", "test", ""]
MAX_ERROR = 80  # characters


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path("outputs"))


def run(arguments: argparse.Namespace) -> int:
    root = arguments.folder.expanduser()
    if not root.is_dir():
        raise InputError(f"{root}: no such folder.")
    rows = []
    runs_by_warning = defaultdict(list)
    runs_by_diagnosis = defaultdict(list)
    for folder in find_runs(root.resolve()):
        name = str(folder.path.relative_to(root.resolve()))
        try:
            record = folder.record()
            row = [name, *_describe(folder, record)]
            for message in record["warnings"]:
                runs_by_warning[message].append(name)
            for found in record.get("diagnoses", []):
                runs_by_diagnosis[found["title"]].append(name)
        except (InputError, KeyError, TypeError):
            row = [name, "damaged", "-", "-", "-", "-", ""]
        rows.append(row)
    if not rows:
        print(f"No runs below {root}.")
        return 0
    print_table(HEADER, rows)
    for message, names in runs_by_warning.items():
        print(f"\nWarning from {some(names)}:\n  {message}")
    for title, names in runs_by_diagnosis.items():
        print(f"\nDiagnosis of {some(names)}:\n  {title}. `rlbench report` shows the evidence.")
    return 0


def _describe(folder: RunFolder, record: dict[str, Any]) -> list[str]:
    note = (record["error"] or "").rpartition("\n")[2][:MAX_ERROR]
    if not note and (count := len(record["warnings"])):
        note = "1 warning" if count == 1 else f"{count} warnings"
    return [
        folder.status(record),
        progress.count(record["steps"]),
        progress.duration(record["seconds"]),
        _score(record["validation"]),
        _score(record["result"]),
        note,
    ]


def _score(summary: dict[str, Any] | None) -> str:
    if not summary:
        return "-"
    return "NaN" if summary["return_mean"] is None else progress.score(summary["return_mean"])
