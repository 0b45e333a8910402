"""The small tables in experiments/results/."""

import csv
import fcntl
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

FOLDER = Path(__file__).parent / "results"

Row = dict[str, str]


def cpu() -> str:
    """Return this machine's CPU, as the tables name it."""
    vectors = "AVX-512" if get_host_cpu_features().get("avx512f") else "AVX2"
    return f"{get_host_cpu_name()} {vectors}"


def read(name: str) -> list[Row]:
    """Return a table's rows. One that has not been measured has none."""
    path = FOLDER / f"{name}.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def grouped(name: str, *columns: str) -> dict[tuple[str, ...], list[Row]]:
    """Return a table's rows by their values in some columns."""
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in read(name):
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return groups


def store(name: str, row: dict[str, Any], *key: str) -> None:
    """Add a row, in place of the one with the same values under `key`."""
    row = {column: f"{v:.6g}" if isinstance(v, float) else str(v) for column, v in row.items()}
    with (FOLDER / f"{name}.csv").open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        rows = {tuple(old[column] for column in key): old for old in [*read(name), row]}
        file.truncate(0)
        writer = csv.DictWriter(file, list(row), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[name] for name in sorted(rows))
    print("  ".join(f"{column}={value}" for column, value in row.items()), flush=True)
