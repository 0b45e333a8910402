"""Digests of the code and files behind a run, so that new code never gets an old result."""

import ast
import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium

from rlbench import live_code, objects, usercode
from rlbench.policies import storage
from rlbench.runs.settings import Settings

PACKAGE = Path(__file__).parents[1]
CODE_KEYS = ("_target_", "env.entry_point", "env.native", "env.wrappers", "env.descriptors")
POLICY_KEYS = ("model.init_from", "model.pretrained")

_loaded: dict[str, tuple[Any, str]] = {}  # by module: its spec, and its digest when first met


def of(settings: Settings) -> dict[str, str]:
    """Of our code, the user's, and the files that settings name. Call it in the launch folder."""
    digests = {"rlbench": _own_digest()}
    named: list[str] = []
    live: dict[str, live_code.Description] = {}  # of what has no file, as a class from a cell
    for key, value in settings.identity().items():
        for text in _strings(value):
            if key == "env.id":
                module, _, name = text.rpartition(":")
                named.append(module)
                _sort(getattr(gymnasium.registry.get(name), "entry_point", ""), named, live)
            elif key.endswith(CODE_KEYS):
                _sort(text, named, live)
            elif not key.endswith(".name"):
                path = os.path.expanduser(text)
                if key in POLICY_KEYS and os.path.isdir(path):
                    path = os.path.join(path, storage.FILE_NAME)
                if os.path.isfile(path):
                    digests[f"file {text}"] = _digest(Path(path))
    sources: dict[str, Path] = {}
    for module in named:
        _follow_imports(module, sources, named=True)
    for name, description in live.items():
        digests[f"object {name}"] = description.digest
        for module in description.modules:
            _follow_imports(module, sources)
    in_use = _in_this_process if settings.launcher.name == "local" else lambda _, digest: digest
    return digests | {f"module {n}": in_use(n, _digest(p)) for n, p in sorted(sources.items())}


def changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    return sorted(name for name in before | now if before.get(name) != now.get(name))


def _sort(target: Any, named: list[str], live: dict[str, live_code.Description]) -> None:
    """Add an import path or a factory to the modules, or to what lives only in this process."""
    if isinstance(target, str):
        if target in objects.bound:
            given = objects.take(objects.bound[target])
            target, marked, _ = given.path.partition(objects.MARK)
            if marked:
                live[usercode.short_name(target)] = given.description
                return
        module, name = usercode.split(target)
        target = getattr(sys.modules.get(module), name, None)
    else:
        maker = getattr(target, "func", target)
        module, name = maker.__module__, getattr(maker, "__qualname__", "")
    if live_code.has_no_file(module):
        live[name] = live_code.Description(target)
    else:
        named.append(module)


def _in_this_process(name: str, digest: str) -> str:
    """A module that was edited since its import still runs as it was, until it is reloaded."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None or _loaded.get(name, (None,))[0] is not spec:
        _loaded[name] = (spec, digest)
    return digest if _loaded[name][1] == digest else f"{digest}, loaded as {_loaded[name][1]}"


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


def _is_installed(name: str, path: Path) -> bool:
    """Whether an installer put it there. An editable install is the user's own code."""
    path = path.resolve()
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    root = path.parents[min(name.count(".") + (path.name == "__init__.py"), len(path.parents) - 1)]
    return path.relative_to(root).as_posix() in _recorded_files(root)


@functools.cache
def _recorded_files(folder: Path) -> frozenset[str]:
    """Of the packages in a folder, as `pip install --target` leaves them."""
    packages = importlib.metadata.distributions(path=[str(folder)])
    lines = (line for p in packages for line in (p.read_text("RECORD") or "").splitlines())
    return frozenset(line.partition(",")[0] for line in lines)


def _follow_imports(name: str, found: dict[str, Path], named: bool = False) -> None:
    """Add a module and what it imports. Of installed packages, only a module named outright."""
    top = name.partition(".")[0]
    if name in found or top in ("rlbench", "gymnasium", "__main__", *sys.stdlib_module_names):
        return
    if (path := _source(name)) is None:
        return
    installed = _is_installed(name, path)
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
