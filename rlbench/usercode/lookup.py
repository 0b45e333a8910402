"""Finding the user's own code."""

import contextlib
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rlbench.errors import InputError, suggest
from rlbench.usercode import objects


def enter(folder: str | Path) -> None:
    """Resolve modules and relative paths against a run's launch folder, if this host has it."""
    if os.path.isdir(folder):
        os.chdir(folder)
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))


@contextlib.contextmanager
def inside(folder: str | Path) -> Iterator[None]:
    """Enter a folder, as `enter` does, for the length of a block."""
    here = os.getcwd()
    known = str(folder) in sys.path
    enter(folder)
    try:
        yield
    finally:
        os.chdir(here)
        if not known and str(folder) in sys.path:
            sys.path.remove(str(folder))


def import_module(name: str, key: str) -> Any:
    """Import a module that the config names. A fault inside it keeps its traceback."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{key}: '{name}' is not a module name. Write it as in an import.")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise InputError(
            f"{key}: there is no module '{name}' in {os.getcwd()} or among installed packages."
        ) from None


def split(path: str) -> tuple[str, str]:
    """Return the module and the name in `module:name` or `module.name`."""
    module, _, name = path.rpartition(":" if ":" in path else ".")
    return module, name


def locate(path: str, key: str) -> Any:
    """Return the object at an import path, or the one that was given for it in Python."""
    if path in objects.bound:
        return objects.bound[path]
    if objects.MARK in path:
        return objects.find_again(path, key)
    module_name, name = split(path)
    if not module_name:
        raise InputError(f"{key}: '{path}' is not an import path. Write it as module:name.")
    module = import_module(module_name, key)
    if not hasattr(module, name):
        own = [n for n, value in vars(module).items() if callable(value) and n[0] != "_"]
        raise InputError(f"{key}: module '{module_name}' has no '{name}'. {suggest(name, own)}")
    return getattr(module, name)


def short_name(path: str) -> str:
    """Return the label of a user's class or environment: the last part of its import path."""
    return split(path.partition(objects.MARK)[0])[1]


def accepted(factory: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the offered arguments that `factory` names."""
    names = inspect.signature(factory).parameters
    return {name: value for name, value in offered.items() if name in names}


def check_arguments(
    factory: Callable[..., Any], given: Iterable[str], key: str, supplied: Iterable[str] = ()
) -> None:
    """Refuse keys that `factory` does not take, and ask for those that it needs."""
    parameters = inspect.signature(factory).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    label = getattr(getattr(factory, "func", factory), "__name__", repr(factory))
    given = list(given)
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for name in given:
            if name not in named:
                raise InputError(f"{key}.{name}: {label} takes no such key. {suggest(name, named)}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in (*given, *supplied):
            raise InputError(f"{key}.{name}: {label} needs this key. Add {key}.{name}=...")
