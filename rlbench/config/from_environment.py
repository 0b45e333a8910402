"""Keeping text from environment variables, such as a token, out of what a run stores and sends.

Where `${oc.env:...}` gives text to the user's code, settings hold what was typed and a keyed digest
of the value. rlbench's own keys, and anything that resolves to numbers alone, are stored resolved.
"""

import functools
import hashlib
import json
import re
from collections.abc import Callable
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlbench.errors import InputError
from rlbench.runs import owner
from rlbench.usercode import arguments
from rlbench.usercode.arguments import VARIABLE, Resolved

RESOLVER = "oc.env"
# The keys below which there can be arguments for the user's code.
USERS_KEYS = re.compile(r"(env\.(kwargs|tasks|wrappers)|eval\.tasks|(algo|model|launcher)\.\w+)\.")

_MARK = re.compile(r"rlbench_typed_(\d+)_")  # stands for an expression while the rest is resolved
_OTHER_KEY = re.compile(r"\$\{(\w[\w.\[\]]*)\}")
_OPENING = re.compile(r"(\\*)\$\{")


def escape(text: str) -> str:
    """Return text in the form that resolving turns back into it."""
    return _OPENING.sub(r"\1\1\\${", text)


def protect(config: DictConfig, plain: dict[str, Any]) -> dict[str, Any]:
    """Return `plain`, which is `config` resolved, with a tag for each text from a variable."""
    raw: Any = OmegaConf.to_container(config)
    if not any(RESOLVER in text for text in arguments.texts_in(raw)):
        return plain
    expressions: list[str] = []
    masked = OmegaConf.create(_masked(raw, plain, "", expressions))
    OmegaConf.copy_cache(config, masked)  # for `${now:...}`
    marked: Any = OmegaConf.to_container(masked, resolve=True)

    def as_typed(text: str) -> str:
        return _MARK.sub(lambda mark: with_other_keys(expressions[int(mark[1])]), text)

    def with_other_keys(expression: str) -> str:
        """What is stored must resolve by itself, since a policy file has no config around it."""
        return _OTHER_KEY.sub(
            lambda key: as_typed(str(OmegaConf.select(masked, key[1]))), expression
        )

    protected: dict[str, Any] = _tagged(plain, marked, "", as_typed)
    return protected


def resolve_again(key: str, typed: str, digest: str) -> Resolved:
    """Read the variables that a stored run names. The caller has seen to it that it is trusted."""
    try:
        value = _resolve(typed)
    except OmegaConfBaseException as error:
        raise InputError(
            f"{key}: the run takes this from {typed}, which cannot be read here "
            f"({str(error).splitlines()[0]}). Set the variable as it was for the run."
        ) from None
    arguments.variables[digest] = Resolved(typed, value, _digest(typed, value))
    return arguments.variables[digest]


def _masked(raw: Any, plain: Any, key: str, expressions: list[str]) -> Any:
    """Return the raw config with a mark in the place of each expression that is to be kept."""
    if isinstance(raw, dict):
        return {
            name: _masked(item, plain[name], f"{key}{name}.", expressions)
            for name, item in raw.items()
        }
    if isinstance(raw, list):
        return [_masked(*pair, key, expressions) for pair in zip(raw, plain, strict=True)]
    if isinstance(raw, str) and USERS_KEYS.match(key) and _has_text(plain):
        return _mask_expressions(raw, expressions)
    return raw


def _mask_expressions(text: str, expressions: list[str]) -> str:
    """Mark each outermost `${...}` that reads a variable, and add it to `expressions`."""
    opening = _OPENING.search(text)
    if not opening:
        return text
    if len(opening[1]) % 2:  # It is escaped.
        return text[: opening.end()] + _mask_expressions(text[opening.end() :], expressions)
    start = opening.end(1)
    end = _closing_brace(text, start) + 1
    head = text[:end]
    if RESOLVER in text[start:end]:
        backslashes = opening[1][::2]  # They count in pairs only before an expression.
        head = f"{text[: opening.start()]}{backslashes}rlbench_typed_{len(expressions)}_"
        expressions.append(text[start:end])
    return head + _mask_expressions(text[end:], expressions)


def _closing_brace(text: str, start: int) -> int:
    depth = 0
    for index in range(start + 1, len(text)):
        depth += {"{": 1, "}": -1}.get(text[index], 0)
        if depth == 0:
            return index
    return len(text) - 1


def _tagged(plain: Any, marked: Any, key: str, as_typed: Callable[[str], str]) -> Any:
    """Compare the config with its marked twin, and put a tag wherever a mark has arrived."""
    if not any(map(_MARK.search, arguments.texts_in(marked))):
        return plain
    if arguments.tag_of(marked) == VARIABLE:  # as in a stored config that serves as a preset
        return _tagged(plain[VARIABLE], marked[VARIABLE], key, as_typed)
    if isinstance(marked, dict):
        return {
            name: _tagged(item, marked.get(name), f"{key}{name}.", as_typed)
            for name, item in plain.items()
        }
    if isinstance(marked, list):
        return [_tagged(*pair, key, as_typed) for pair in zip(plain, marked, strict=True)]
    if not USERS_KEYS.match(key) or not _has_text(plain):
        return plain
    doubled = re.sub(rf"\\+(?={_MARK.pattern})", r"\g<0>\g<0>", escape(marked))
    return _tag(key.rstrip("."), as_typed(doubled), plain)


def _tag(key: str, typed: str, value: Any) -> dict[str, str]:
    try:
        stands_alone = _resolve(typed) == value
    except OmegaConfBaseException:
        stands_alone = False
    if not stands_alone:
        raise InputError(
            f"{key}: text from a variable is stored as it was typed, and {typed} would not give "
            "the same text again. Write ${oc.env:NAME} directly in this key."
        )
    digest = _digest(typed, value)
    arguments.variables[digest] = Resolved(typed, value, digest)
    return {VARIABLE: typed, "digest": digest}


def _has_text(value: Any) -> bool:
    return next(arguments.texts_in(value), None) is not None


def _resolve(typed: str) -> Any:
    resolved: Any = OmegaConf.to_container(OmegaConf.create([typed]), resolve=True)
    return resolved[0]


def _digest(typed: str, value: Any) -> str:
    return _slow_hash(json.dumps([typed, value], default=str), owner.secret_key() or b"")


@functools.lru_cache(maxsize=256)
def _slow_hash(text: str, key: bytes) -> str:
    """A hash for passwords, so that guessing is costly even where the user can keep no key."""
    return hashlib.scrypt(text.encode(), salt=key, n=2**14, r=8, p=1, dklen=8).hex()
