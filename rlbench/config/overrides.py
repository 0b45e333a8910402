"""`key=value` arguments, in Hydra's grammar."""

import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from rlbench.config.files import Folders
from rlbench.config.yaml_file import TEXT_KEYS
from rlbench.errors import InputError

GROUPS = ("algo", "env", "model", "launcher", "logger", "pbt")
MAX_JOBS = 10_000
MAX_LENGTH = 20_000  # characters in one override
MAX_BRACKETS = 200  # in one override; Hydra's parser recurses for each
# Hydra's names for our two folders.
ALIASES = {"hydra.run.dir": "run_dir", "hydra.sweep.dir": "output_dir"}
_NUMBER_LIKE = re.compile(r"(?<![^\[,])(?:[-+.\d][\w.+-]*|inf|nan)(?![^\],])", re.IGNORECASE)
DELETE: Any = object()


@dataclass(frozen=True)
class Override:
    """One argument: its dotted key, its value, and its text as it was typed."""

    key: str
    value: Any
    text: str


class Exact(str):
    """An override from Python. It reads as its text, and keeps a value that no grammar limits."""

    value: Any

    def __new__(cls, key: str, value: Any) -> Self:
        exact = super().__new__(cls, to_text(key, value))
        exact.value = value
        return exact


def key_of(text: str) -> str:
    """Return the dotted key of an override."""
    key = text.partition("=")[0].lstrip("+~")
    return ALIASES.get(key, key)


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> Any:
    key, equals, value = text.partition("=")
    if len(text) > MAX_LENGTH or text.count("[") + text.count("{") > MAX_BRACKETS:
        raise InputError(f"{key[:60]}: too long for the command line. Put it in a file in conf/.")
    if not equals and not text.startswith("~"):
        raise InputError(f"'{text}' is neither a command nor key=value. See `rlbench --help`.")
    if key_of(text) in (*TEXT_KEYS, "logger.tags") and not set(value) & set("({'\""):
        text = key + equals + _NUMBER_LIKE.sub(r"'\g<0>'", value)
    for attempt in _spellings(text, value):
        try:
            return OverridesParser.create().parse_override(attempt)
        except HydraException as error:
            reason = str(error).splitlines()[0]
    raise InputError(
        f"{key}: cannot read '{value}' ({reason}). Write lists as [1,2] and dicts as {{a:1}}, "
        "and put odd text in quotes that reach rlbench, as in \"key='text'\"."
    )


def _spellings(text: str, value: str) -> Iterator[str]:
    """Yield an override, and then the same in quotes, which a path with accents needs in Hydra."""
    yield text
    if not set(value) & set("[]{}'\""):
        quoted = (QuotedString(part, Quote.single).with_quotes() for part in value.split(","))
        yield f"{text.partition('=')[0]}={','.join(quoted)}"


def parse(texts: Iterable[str]) -> list[Override]:
    """Return the overrides of one run. A leading `+` is accepted, and changes nothing."""
    overrides = []
    for text in texts:
        if isinstance(text, Exact):
            overrides.append(Override(key_of(text), text.value, text))
            continue
        parsed = _parse(text)
        if parsed.is_sweep_override():
            raise InputError(
                f"{parsed.key_or_group}: has several values. Add -m to run each, or write a list "
                "as [a,b]."
            )
        value = DELETE if parsed.is_delete() else parsed.value()
        overrides.append(Override(key_of(parsed.key_or_group), value, text))
    return overrides


def is_sweep(text: str) -> bool:
    """Return whether an override gives several values."""
    return bool(_parse(text).is_sweep_override())


def sweep_values(text: str, folders: Folders) -> list[str]:
    """Return one override for each value of a sweep, such as a,b or range(3) or glob(*)."""
    parsed = _parse(text)
    if not parsed.is_sweep_override():
        return [text]
    key = parsed.key_or_group
    sweep = parsed.value()
    if isinstance(sweep, Glob):
        if not (names := sweep.filter(folders.options(key))):
            raise InputError(f"{key}: {text.partition('=')[2]} matches none of a group's options.")
        return [to_text(key, name) for name in names]
    if parsed.is_interval_sweep() or (isinstance(sweep, RangeSweep) and not sweep.step):
        raise InputError(
            f"{key}: list the values as a,b,c or range(0,5). An interval needs a sweeper that "
            "draws from it, such as hydra/sweeper=optuna."
        )
    values = itertools.islice(parsed.sweep_string_iterator(), MAX_JOBS + 1)
    return [f"{key}={value}" for value in values]


def extreme_values(text: str, folders: Folders) -> list[str]:
    """Return what `sweep_values` does, but for an interval its two ends."""
    parsed = _parse(text)
    if isinstance(sweep := parsed.value(), IntervalSweep):
        return [to_text(parsed.key_or_group, end) for end in (sweep.start, sweep.end)]
    return sweep_values(text, folders)


def expand(texts: Iterable[str], folders: Folders) -> list[list[str]]:
    """Return every combination of a multirun's values."""
    axes = [sweep_values(text, folders) for text in texts]
    check_job_count(math.prod(map(len, axes)))
    return [list(combination) for combination in itertools.product(*axes)]


def check_job_count(jobs: int) -> None:
    """Refuse a multirun with no runs, or with too many."""
    if not 0 < jobs <= MAX_JOBS:
        raise InputError(f"A multirun has from 1 to {MAX_JOBS:,} runs, and this has {jobs:,}.")


def to_text(key: str, value: Any) -> str:
    """Return the override that sets `key` to exactly `value`."""
    return f"{key}={_literal(value)}"


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_literal, value)) + "]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    plain = value.isascii() and all(c.isalnum() or c in "_-./:" for c in value)
    if plain and 0 < len(value) < MAX_LENGTH / 2 and _parse(f"key={value}").value() == value:
        return value
    return QuotedString(value, Quote.single).with_quotes()
