"""What this process may use: cores, memory and threads."""

import contextlib
import contextvars
import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from rlbench.errors import InputError

# A sum split over two threads differs from the same sum on one, so every process uses one.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
OWN_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

_runs_here = contextvars.ContextVar("runs_here", default=True)


@contextlib.contextmanager
def submitting() -> Iterator[None]:
    """Runs that are checked in this block are bound for other machines, which check their own."""
    token = _runs_here.set(False)
    try:
        yield
    finally:
        _runs_here.reset(token)


def runs_here() -> bool:
    """Whether this machine's hardware has a say in what is refused."""
    return _runs_here.get()


def cores() -> int:
    """Usable cores, after affinity masks and container quotas."""
    from loky import cpu_count

    return int(cpu_count())


def memory() -> int:
    """Usable bytes, after the limit of a container or a job."""
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for file in _memory_limit_files():
        with contextlib.suppress(OSError, ValueError):  # no limit reads as "max"
            total = min(total, int(file.read_text()))
    return total


def _memory_limit_files() -> Iterator[Path]:
    """Those of our cgroups and of all above them: Slurm limits a job some levels over its tasks."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, own = line.split(":", 2)
        for group in (PurePosixPath(own), *PurePosixPath(own).parents):
            if not controllers:  # version 2
                yield CGROUP_ROOT / group.relative_to("/") / "memory.max"
            elif "memory" in controllers.split(","):
                yield CGROUP_ROOT / "memory" / group.relative_to("/") / "memory.limit_in_bytes"


def require_memory(needed: float, what: str, fix: str) -> None:
    if runs_here() and needed > memory():
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB, and this process may use "
            f"{memory() / 1e9:.1f} GB. {fix}"
        )


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and torch to one thread, and give the caller's settings back afterwards."""
    from threadpoolctl import threadpool_limits

    torch = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 1
    variables = {name: os.environ[name] for name in ONE_THREAD if name in os.environ}
    with threadpool_limits(1):
        os.environ.update(ONE_THREAD)  # for libraries that are first loaded inside the block
        if torch:
            torch.set_num_threads(1)
        try:
            yield
        finally:
            for name in ONE_THREAD:
                os.environ.pop(name, None)
            os.environ.update(variables)
            if torch:
                torch.set_num_threads(threads)
