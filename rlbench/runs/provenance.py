"""What a run came from: its code, its libraries and its machine."""

import ast
import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
import os
import platform
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium

from rlbench import machine
from rlbench.policies import storage
from rlbench.runs.settings import Settings

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("rlbench", "numpy", "numba", "torch", "gymnasium", "cma", "neat-python", "envpool")
POLICY_KEYS = ("model.init_from", "model.pretrained")


def fingerprint(settings: Settings) -> dict[str, str]:
    """Digests of our code, the user's modules, and the files that the settings name.

    Call it inside the launch folder.
    """
    digests = {"rlbench": _own_digest()}
    modules: list[str] = []
    for key, value in settings.identity().items():
        for text in _strings(value):
            if key == "env.id":
                module, _, name = text.rpartition(":")
                source = getattr(gymnasium.registry.get(name), "entry_point", "")
                source = source if isinstance(source, str) else source.__module__
                modules += [module, source.partition(":")[0]]
            elif key.endswith(("_target_", "env.entry_point", "env.wrappers")):
                modules.append(text.rpartition(":" if ":" in text else ".")[0])
            elif not key.endswith(".name"):
                path = os.path.expanduser(text)
                if key in POLICY_KEYS and os.path.isdir(path):
                    path = os.path.join(path, storage.FILE_NAME)
                if os.path.isfile(path):
                    digests[f"file {text}"] = _digest(Path(path))
    sources: dict[str, Path] = {}
    for module in modules:
        _follow_imports(module, sources, named=True)
    return digests | {f"module {name}": _digest(path) for name, path in sorted(sources.items())}


def changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    return sorted(name for name in before | now if before.get(name) != now.get(name))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@functools.cache
def _own_digest() -> str:
    digests = "".join(_digest(path) for path in sorted(PACKAGE.rglob("*.py")))
    return hashlib.sha256(digests.encode()).hexdigest()[:16]


def _source(name: str) -> Path | None:
    """A module's file, found without importing anything."""
    top, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(top) if top else None
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    candidates = [Path(spec.origin or "")]
    if rest:
        bases = [Path(base, *rest) for base in spec.submodule_search_locations or ()]
        candidates = [p for base in bases for p in (base.with_suffix(".py"), base / "__init__.py")]
    return next((path for path in candidates if path.is_file()), None)


def _follow_imports(name: str, found: dict[str, Path], named: bool = False) -> None:
    """Add a module and what it imports. Of installed packages, only a module named outright."""
    top = name.partition(".")[0]
    if name in found or top in ("rlbench", "gymnasium", *sys.stdlib_module_names):
        return
    if (path := _source(name)) is None:
        return
    installed = any(path.is_relative_to(sysconfig.get_path(k)) for k in ("purelib", "platlib"))
    if named or not installed:
        found[name] = path
    if installed or path.suffix != ".py":
        return
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    imported = [name.rpartition(".")[0]]
    with contextlib.suppress(SyntaxError, ImportError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                imported += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    for module in imported:
        _follow_imports(module, found)


@functools.cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def git_commit(folder: str) -> str | None:
    """Of the launch folder's repository, marked `-dirty` if it has uncommitted changes."""
    command = ["git", "-C", folder, "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()


def hardware() -> dict[str, Any]:
    cpu = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration), open("/proc/cpuinfo") as lines:
        cpu = next(line for line in lines if line.startswith("model name")).split(":")[1].strip()
    return {
        "cpu": cpu,
        "cores": machine.cores(),
        "memory_gb": round(machine.memory() / 2**30, 1),
        "system": f"{platform.system()} {platform.machine()}",
    }
