"""`key=value` arguments, in Hydra's grammar."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from rlbench.errors import InputError
from rlbench.runs.settings import LIMITS

GROUPS = ("algo", "env", "model", "launcher", "logger", "pbt")
MAX_JOBS = 10_000
MAX_LENGTH = 20_000  # characters in one override
DELETE: Any = object()


@dataclass(frozen=True)
class Override:
    key: str
    value: Any
    text: str


def key_of(text: str) -> str:
    return text.partition("=")[0].lstrip("+~")


def _parse(text: str) -> Any:
    key, equals, value = text.partition("=")
    if len(text) > MAX_LENGTH or text.count("[") + text.count("{") > 200:
        raise InputError(f"{key[:60]}: too long for the command line. Put it in a file in conf/.")
    if not equals and not text.startswith("~"):
        raise InputError(f"'{text}' is neither a command nor key=value. See `rlbench --help`.")
    attempts = [text]
    if not set(value) & set("[]{}'\""):  # paths with accents or brackets need quotes in Hydra
        quoted = (QuotedString(part, Quote.single).with_quotes() for part in value.split(","))
        attempts.append(f"{key}={','.join(quoted)}")
    for attempt in attempts:
        try:
            return OverridesParser.create().parse_override(attempt)
        except HydraException as error:
            reason = str(error).splitlines()[0]
    raise InputError(
        f"{key}: cannot read '{value}' ({reason}). Write lists as [1,2] and dicts as {{a:1}}, "
        "and put odd text in quotes that reach rlbench, as in \"key='text'\"."
    )


def parse(texts: Iterable[str]) -> list[Override]:
    """The overrides of one run. A leading `+` is accepted, and changes nothing."""
    overrides = []
    for text in texts:
        parsed = _parse(text)
        if parsed.is_sweep_override():
            raise InputError(
                f"{parsed.key_or_group}: has several values. Add -m to run each, or write a list "
                "as [a,b]."
            )
        value = DELETE if parsed.is_delete() else parsed.value()
        overrides.append(Override(parsed.key_or_group, value, text))
    return overrides


def expand(texts: Iterable[str]) -> list[list[str]]:
    """Every combination of a multirun's values."""
    choices = []
    for text in texts:
        parsed = _parse(text)
        if not parsed.is_sweep_override():
            choices.append([text])
            continue
        endless = isinstance(sweep := parsed.value(), RangeSweep) and not sweep.step
        if endless or not (parsed.is_choice_sweep() or parsed.is_range_sweep()):
            raise InputError(f"{parsed.key_or_group}: list the values as a,b,c or range(0,5).")
        values = itertools.islice(parsed.sweep_string_iterator(), MAX_JOBS + 1)
        choices.append([f"{parsed.key_or_group}={value}" for value in values])
    check_job_count(math.prod(map(len, choices)))
    return [list(combination) for combination in itertools.product(*choices)]


def check_job_count(jobs: int) -> None:
    if not 0 < jobs <= MAX_JOBS:
        raise InputError(f"A multirun has from 1 to {MAX_JOBS:,} runs, and this has {jobs:,}.")


def to_text(key: str, value: Any) -> str:
    """The override that sets `key` to exactly `value`."""
    return f"{key}={_literal(value)}"


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_literal, value)) + "]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    plain = value.isascii() and all(c.isalnum() or c in "_-./:" for c in value)
    if plain and value and _parse(f"key={value}").value() == value:
        return value
    return QuotedString(value, Quote.single).with_quotes()


def merge(config: dict[str, Any], layer: dict[str, Any]) -> None:
    """Lay a preset over a config."""
    budget = layer.get("budget")
    if isinstance(budget, dict) and any(budget.get(name) is not None for name in LIMITS):
        config["budget"].update(dict.fromkeys(LIMITS))
    for key, value in layer.items():
        _assign(config, str(key).split("."), value, str(key))


def apply(config: dict[str, Any], overrides: Iterable[Override]) -> None:
    """Set values. Whether their keys exist is for the schemas to say."""
    budget: dict[str, Any] = {}
    for override in overrides:
        path = override.key.split(".")
        _assign(budget if path[0] == "budget" else config, path, override.value, override.key)
    merge(config, budget)


def _assign(node: Any, path: list[str], value: Any, key: str) -> None:
    name: Any = path[0]
    if isinstance(node, list) and name.isdigit() and int(name) < len(node):
        name = int(name)
    elif not isinstance(node, dict):
        raise InputError(f"{key}: there is no '{name}' inside {node!r}.")
    present = isinstance(node, list) or name in node
    if len(path) > 1:
        _assign(node[name] if present else node.setdefault(name, {}), path[1:], value, key)
    elif value is DELETE:
        if not present:
            raise InputError(f"{key}: there is no such key to remove.")
        del node[name]
    elif isinstance(value, dict) and value and present and isinstance(node[name], dict):
        for inner, item in value.items():
            _assign(node[name], [inner], item, f"{key}.{inner}")
    else:
        node[name] = value
