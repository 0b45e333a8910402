"""One line per run below a folder. `died` marks a run whose process is gone."""

import argparse
from pathlib import Path

from rlbench.cli.table import print_table
from rlbench.errors import InputError
from rlbench.loggers import progress
from rlbench.runs.folder import RunFolder, find_runs


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path("outputs"))


def run(arguments: argparse.Namespace) -> int:
    root = arguments.folder.expanduser()
    if not root.is_dir():
        raise InputError(f"{root}: no such folder.")
    rows = [
        [str(run.path.relative_to(root.resolve())), *_describe(run)]
        for run in find_runs(root.resolve())
    ]
    if rows:
        print_table(["run", "status", "steps", "time", "validation", "test", ""], rows)
    else:
        print(f"No runs below {root}.")
    return 0


def _describe(folder: RunFolder) -> list[str]:
    try:
        record = folder.record()
        scores = [(record[key] or {}).get("return_mean") for key in ("validation", "result")]
        return [
            folder.status(record),
            progress.count(record["steps"]),
            progress.duration(record["seconds"]),
            *("-" if value is None else progress.score(value) for value in scores),
            (record["error"] or "").rpartition("\n")[2][:80],
        ]
    except (InputError, KeyError, TypeError):
        return ["damaged", *"----", ""]
