"""Laying presets and overrides over a config. OmegaConf merges, and resolves `${...}`."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from omegaconf import Container, DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlbench.config import from_environment
from rlbench.config.overrides import ALIASES, DELETE, Override, to_text
from rlbench.errors import InputError
from rlbench.runs.settings import LIMITS
from rlbench.system.plain import flatten
from rlbench.usercode import arguments

Layer = list[tuple[str, Any]]  # values by dotted key. Whether a key exists is for a schema to say


def layer_of(values: dict[str, Any] | Iterable[Override]) -> Layer:
    """Return the values of a file, or of a command, as a layer."""
    if isinstance(values, dict):
        return [(ALIASES.get(key, key), value) for key, value in _leaves(values)]
    return [(override.key, override.value) for override in values]


def stack(base: dict[str, Any], layers: Iterable[Layer]) -> DictConfig:
    """Lay the layers over `base`. One that gives a limit of the budget takes the others away."""
    with _explained():
        config = OmegaConf.create(base)
        for layer in layers:
            given = dict(flatten(dict(layer)))
            if any(given.get(f"budget.{name}") not in (None, DELETE) for name in LIMITS):
                _set(config, "budget", dict.fromkeys(LIMITS))
            for key, value in layer:
                _set(config, key, value)
    return config


def merged(under: Any, over: Any) -> Any:
    """Return two blocks merged key by key. Any other value, a tagged one too, replaces the old."""
    if not _is_block(under) or not _is_block(over):
        return over
    return under | {key: merged(under.get(key), value) for key, value in over.items()}


def resolved(config: DictConfig, cache: dict[str, Any] | None = None) -> dict[str, Any]:
    """Return plain values. Configs that are resolved with one `cache` get the same `${now:...}`."""
    OmegaConf.get_cache(config).update(cache or {})
    with _explained():
        plain: Any = OmegaConf.to_container(config, resolve=True)
        plain = from_environment.protect(config, plain)
    if cache is not None:
        cache.update(OmegaConf.get_cache(config))
    return dict(plain)


def value_of(config: DictConfig, key: str) -> Any:
    """Return the plain value at a dotted key, or None if it has none that can be resolved."""
    value = OmegaConf.select(config, key, throw_on_resolution_failure=False)
    return OmegaConf.to_container(value) if isinstance(value, Container) else value


def escaped(value: Any) -> Any:
    """Return values that are resolved already in a form in which resolving leaves them alone."""
    if isinstance(value, dict):
        return {key: escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escaped(item) for item in value]
    return from_environment.escape(value) if isinstance(value, str) else value


def pinned_times(config: DictConfig, plain: dict[str, Any]) -> tuple[str, ...]:
    """Return overrides that hold the values which depend on the time at what `plain` has."""
    raw: Any = OmegaConf.to_container(config)
    timed = {key for key, value in flatten(raw) if "${now:" in str(value)}
    return tuple(to_text(key, value) for key, value in flatten(plain) if key in timed)


def _leaves(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield a file's top-level keys, with Hydra's own block taken apart to find the aliases."""
    for key, value in values.items():
        if key == "hydra" and isinstance(value, dict):
            yield from flatten(value, "hydra.")
        else:
            yield str(key), value


def _is_block(value: Any) -> bool:
    return isinstance(value, dict) and not arguments.tag_of(value)


def _set(config: DictConfig, key: str, value: Any) -> None:
    parent_key, _, name = key.rpartition(".")
    parent: Any = OmegaConf.select(config, parent_key, default=DELETE) if parent_key else config
    if isinstance(parent, DictConfig) and arguments.tag_of(dict.fromkeys(parent)):
        raise InputError(f"{key}: {parent_key} can only be given as a whole.")
    if parent is not DELETE and not isinstance(parent, Container | None):
        raise InputError(f"{key}: there is no '{name}' inside {parent_key}, which is one value.")
    if value is DELETE:
        if OmegaConf.select(config, key, default=DELETE) is DELETE:
            raise InputError(f"{key}: there is no such key to remove.")
        del parent[name if isinstance(parent, DictConfig) else int(name)]
        return
    if _is_block(value) and value:  # An empty block clears what is there.
        value = merged(value_of(config, key), value)
    OmegaConf.update(config, key, value, merge=False)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key or 'conf'}: {str(error).splitlines()[0]}") from None
