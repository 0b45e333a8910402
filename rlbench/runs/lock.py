"""One writer per run folder.

The kernel holds the lock, so it ends with its process, and NFS passes it on to the server.
"""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path

from rlbench.errors import InputError, RunError
from rlbench.launchers import mpi

FILE_NAME = ".lock"
PATIENCE = 1.0  # seconds; `is_held` takes the lock for an instant


@contextlib.contextmanager
def holding(folder: Path, patience: float = PATIENCE) -> Iterator[None]:
    deadline = time.monotonic() + patience
    with (folder / FILE_NAME).open("a+") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    hint = mpi.unjoined_tasks() or "Wait for it, or use another seed or run_dir."
                    raise InputError(
                        f"{folder}: another process is writing this run. {hint}"
                    ) from None
                time.sleep(0.05)
            except OSError as error:
                raise RunError(
                    f"{folder}: this file system cannot lock files ({error}). "
                    "Set output_dir to one that can."
                ) from None
        yield


def is_held(folder: Path) -> bool:
    try:
        with (folder / FILE_NAME).open("r") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False
