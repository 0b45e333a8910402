"""What this process may use: cores, memory and threads."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from rlbench.errors import InputError

# A sum split over two threads differs from the same sum on one, so every process uses one.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def cores() -> int:
    """Usable cores, after affinity masks and container quotas."""
    from loky import cpu_count

    return int(cpu_count())


def memory() -> int:
    """Usable bytes, after a container's limit."""
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with contextlib.suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def require_memory(needed: float, what: str, fix: str) -> None:
    if needed > memory():
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB, and this machine has "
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
