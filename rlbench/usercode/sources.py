"""The files and live objects that make up a user's code, found by following its imports."""

import ast
import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
import sys
from pathlib import Path
from typing import Any

from rlbench.usercode import live_code, lookup, objects

_loaded: dict[str, tuple[Any, str]] = {}  # by module: its spec, and its digest when first met


class UsersCode:
    """Gathers the modules that a run depends on, and the objects that have no file."""

    def __init__(self) -> None:
        self.sources: dict[str, Path] = {}
        self.live: dict[str, live_code.Description] = {}

    def digests(self, runs_here: bool) -> dict[str, str]:
        """Return a digest of each part. `runs_here` says that it runs in this very process."""
        digests = {f"object {name}": own.digest for name, own in self.live.items()}
        for name, path in sorted(self.sources.items()):
            digest = file_digest(path)
            digests[f"module {name}"] = _in_this_process(name, digest) if runs_here else digest
        return digests

    def add_module(self, name: str) -> None:
        _follow_imports(name, self.sources, named=True)

    def add(self, target: Any) -> None:
        """Add an import path, or a factory that Gymnasium has registered."""
        if not isinstance(target, str):
            maker = getattr(target, "func", target)
            self._add_object(maker.__module__, getattr(maker, "__qualname__", ""), target)
            return
        if target in objects.bound:
            given = objects.take(objects.bound[target])
            target, marked, _ = given.path.partition(objects.MARK)
            if marked:
                self._add_live(lookup.short_name(target), given.description)
                return
        module, name = lookup.split(target)
        self._add_object(module, name, getattr(sys.modules.get(module), name, None))

    def _add_object(self, module: str, name: str, value: Any) -> None:
        if live_code.has_no_file(module):
            self._add_live(name, live_code.Description(value))
        else:
            self.add_module(module)

    def _add_live(self, name: str, description: live_code.Description) -> None:
        self.live[name] = description
        for module in description.modules:
            _follow_imports(module, self.sources)


def _in_this_process(name: str, digest: str) -> str:
    """A module that was edited since its import still runs as it was, until it is reloaded."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None or _loaded.get(name, (None,))[0] is not spec:
        _loaded[name] = (spec, digest)
    return digest if _loaded[name][1] == digest else f"{digest}, loaded as {_loaded[name][1]}"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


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
