"""A small whole command, by the clock, beside the same command of the last release."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from experiments.speed import harness

RELEASE = "ccb77f6"  # version 0.2.0
CHECKOUT = Path(__file__).parents[2]
COMMAND = ("algo=cma", "env=cartpole")


@contextlib.contextmanager
def unpacked() -> Iterator[Path]:
    """Yield a folder with the release's files."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


def commands_per_minute(code: Path) -> float:
    """Run the command once with this code, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        subprocess.run(
            [sys.executable, "-m", "rlbench", *COMMAND],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(code), "PYTHONDONTWRITEBYTECODE": ""},
            capture_output=True,
            check=True,
        )
        return 60 / (time.monotonic() - start)


def main() -> None:
    with unpacked() as release:
        turns = [[commands_per_minute(code) for code in (CHECKOUT, release)] for _ in range(6)]
    ours, theirs = map(statistics.median, zip(*turns[1:], strict=True))  # The first turn compiles.
    name = f"The whole command `{' '.join(COMMAND)}`, by the clock / version 0.2.0"
    harness.record(name, ours, theirs, "runs/minute")


if __name__ == "__main__":
    main()
