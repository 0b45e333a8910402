"""What a run came from: its libraries, its commit and its machine."""

import contextlib
import functools
import importlib.metadata
import platform
import subprocess
from typing import Any

from rlbench.system import machine

LIBRARIES = ("rlbench", "numpy", "numba", "torch", "gymnasium", "cma", "neat-python", "envpool")


@functools.cache
def versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that decide a run's bits."""
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def git_commit(folder: str) -> str | None:
    """Return the commit of a folder's repository, marked `-dirty` if it has changes."""
    command = ["git", "-C", folder, "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()


def hardware() -> dict[str, Any]:
    """Return this machine's processor, cores, memory and system."""
    cpu = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration), open("/proc/cpuinfo") as lines:
        cpu = next(line for line in lines if line.startswith("model name")).split(":")[1].strip()
    return {
        "cpu": cpu,
        "cores": machine.cores(),
        "memory_gb": round(machine.memory() / 2**30, 1),
        "system": f"{platform.system()} {platform.machine()}",
    }
