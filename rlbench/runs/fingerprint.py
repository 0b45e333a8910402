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

from rlbench import arguments, live_code, objects, references, usercode
from rlbench.envs.settings import EnvSettings
from rlbench.plain import flatten
from rlbench.policies import storage
from rlbench.references import TARGET
from rlbench.runs.settings import CIRCUMSTANCES, Settings, to_config

PACKAGE = Path(__file__).parents[1]
POLICY_KEYS = ("model.init_from", "model.pretrained")

_loaded: dict[str, tuple[Any, str]] = {}  # by module: its spec, and its digest when first met


def of(settings: Settings) -> dict[str, str]:
    """Return digests of our code, the user's, and the files and variables that settings name.

    Call it in the launch folder.
    """
    config = {key: value for key, value in to_config(settings).items() if key not in CIRCUMSTANCES}
    return {"rlbench": _own_digest()} | _of_config(config, settings.launcher.name == "local")


def of_environment(env: EnvSettings) -> dict[str, str]:
    """Return the part of `of` that makes the task what it is, as the files are now."""
    return _of_config({"env": to_config(env) | {"descriptors": None}}, runs_here=False)


def changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """Return the names whose digests differ between two fingerprints."""
    return sorted(name for name in before | now if before.get(name) != now.get(name))


def _of_config(config: dict[str, Any], runs_here: bool) -> dict[str, str]:
    """`runs_here` says that the code runs in this process, which may have loaded it before."""
    code = _UsersCode()
    digests = _of_files(config)
    if env_id := config["env"]["id"]:
        module, _, name = env_id.rpartition(":")
        code.add_module(module)
        for kind in ("entry_point", "vector_entry_point"):
            if factory := getattr(gymnasium.registry.get(name), kind, None):
                code.add(factory)
    for reference in sorted(references.in_config(config, built_in=True)):
        if reference.is_variable:
            digests[f"variable {reference.target}"] = arguments.variables[reference.digest].digest
        elif reference.key != "env.id":
            code.add(reference.target)
    for name, description in code.live.items():
        digests[f"object {name}"] = description.digest
    for name, path in sorted(code.sources.items()):
        digest = _digest(path)
        digests[f"module {name}"] = _in_this_process(name, digest) if runs_here else digest
    return digests


def _of_files(config: dict[str, Any]) -> dict[str, str]:
    """Return a digest of each file that a value names, by that value as it is stored."""
    digests = {}
    for key, value in flatten(config):
        if key.endswith((".name", TARGET, "env.id", *references.CODE_KEYS)):
            continue
        for label, text in _texts(value):
            path = os.path.expanduser(text)
            if key in POLICY_KEYS and os.path.isdir(path):
                path = os.path.join(path, storage.FILE_NAME)
            if os.path.isfile(path):
                digests[f"file {label}"] = _digest(Path(path))
    return digests


def _texts(stored: Any) -> Iterator[tuple[str, str]]:
    """Yield each text in a value twice: as it may be stored, and as the user's code gets it."""
    if arguments.tag_of(stored) == arguments.VARIABLE:
        for index, text in enumerate(arguments.texts_in(arguments.decode(stored))):
            yield stored[arguments.VARIABLE] + (f"[{index}]" if index else ""), text
    elif isinstance(stored, str):
        yield stored, stored
    elif isinstance(stored, list | dict):
        for item in stored.values() if isinstance(stored, dict) else stored:
            yield from _texts(item)


class _UsersCode:
    """Gathers the modules that a run depends on, and the objects that have no file."""

    def __init__(self) -> None:
        self.sources: dict[str, Path] = {}
        self.live: dict[str, live_code.Description] = {}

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
                self._add_live(usercode.short_name(target), given.description)
                return
        module, name = usercode.split(target)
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
