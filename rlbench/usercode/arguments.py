"""The arguments for a user's class, in the form in which settings and files hold them.

That form is plain JSON, so it is safe to load and can be hashed. A value that JSON lacks is a dict
with a tag, such as `{"_tuple_": [0, 3]}`. Text from an environment variable is
`{"_env_": "${oc.env:TOKEN}", "digest": "3fa2..."}`, and its value stays in this process's memory.
`decode` gives the user's code what the user wrote.
"""

import copy
import itertools
import os
import re
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from rlbench.errors import InputError

MAX_VALUES = 50_000  # in one key or one file
VARIABLE = "_env_"
SHORTEST_HIDDEN = 4  # characters; shorter values are part of too many words and numbers

_COLLECTIONS = {"_tuple_": tuple, "_set_": set, "_frozenset_": frozenset}
MAPPINGS = {"_dict_": dict, "_ordered_dict_": OrderedDict}  # as lists of pairs
_TAGS = frozenset([*_COLLECTIONS, *MAPPINGS, "_array_", "_scalar_", "_path_", VARIABLE])
_DETAILS = ("dtype", "shape", "digest")  # the keys that may stand beside a tag
_TAG_OF_TYPE = {kind: tag for tag, kind in (_COLLECTIONS | MAPPINGS).items()}


class Resolved(NamedTuple):
    """What text that names environment variables stands for in this process."""

    typed: str
    value: Any
    digest: str  # of this value, which need not be the one that a stored run had


# By the digest in their tag. Only typed settings and the runs that are trusted add to it.
variables: dict[str, Resolved] = {}


def tag_of(value: Any) -> str | None:
    """Return the tag of a stored value, or None if it stands for itself."""
    if not isinstance(value, dict):
        return None
    others = value.keys() - _DETAILS
    return str(*others) if len(others) == 1 and others <= _TAGS else None


def encode(value: Any, key: str) -> Any:
    """Return the stored form of a value from Python. `key` names it in errors."""
    return _encode(value, key, itertools.count())


def decode(stored: Any) -> Any:
    """Return the value that was given, in a new copy that shares nothing with any other."""
    if isinstance(stored, list):
        return [decode(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if (tag := tag_of(stored)) is None:
        return {name: decode(item) for name, item in stored.items()}
    if tag == VARIABLE:
        return copy.deepcopy(_resolved(stored).value)
    try:
        return _decode_tagged(tag, stored)
    except InputError:
        raise
    except (TypeError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{stored!r:.80}: is no valid {tag} ({error}).") from None


def untagged(stored: Any) -> Any:
    """Return a stored value for people to read: with lists, and with variables as typed."""
    if isinstance(stored, list):
        return [untagged(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if (tag := tag_of(stored)) in MAPPINGS:
        return {str(untagged(name)): untagged(item) for name, item in stored[tag]}
    if tag:
        return untagged(stored[tag])
    return {name: untagged(item) for name, item in stored.items()}


def variables_in(stored: Any, key: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each tag of environment variables, with its dotted key as far as the first list."""
    if tag_of(stored) == VARIABLE:
        yield key, stored
    elif isinstance(stored, dict):
        for name, item in stored.items():
            yield from variables_in(item, f"{key}.{name}" if key else str(name))
    elif isinstance(stored, list):
        for item in stored:
            yield from ((key, tag) for _, tag in variables_in(item))


def without_variables(message: str) -> str:
    """Return a message, such as an error of the user's code, with no variable's value in it."""
    typed_by_value = {}
    for typed, value, _ in variables.values():
        for name in re.findall(r"oc\.env:\s*['\"]?(\w+)", typed):
            typed_by_value[os.environ.get(name, "")] = f"${{oc.env:{name}}}"
        typed_by_value |= dict.fromkeys(texts_in(value), typed)
    for value, typed in list(typed_by_value.items()):
        typed_by_value[repr(value)[1:-1]] = typed
    hidden = [value for value in typed_by_value if len(value) >= SHORTEST_HIDDEN]
    if not hidden:
        return message
    longest_first = "|".join(map(re.escape, sorted(hidden, key=len, reverse=True)))
    return re.sub(longest_first, lambda found: typed_by_value[found[0]], message)


def texts_in(value: Any) -> Iterator[str]:
    """Yield the strings among a value's lists and dicts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def _encode(value: Any, key: str, counter: Iterator[int]) -> Any:
    if next(counter) > MAX_VALUES or (isinstance(value, np.ndarray) and value.size > MAX_VALUES):
        raise InputError(
            f"{key}: holds more than the limit of {MAX_VALUES:,} values. Give large data to an "
            "environment through a function, as in env=lambda: MyEnv(data)."
        )
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [_encode(item, key, counter) for item in value]
    if kind is tuple:
        return {"_tuple_": _encode(list(value), key, counter)}
    if kind in (set, frozenset):  # Their order differs between processes, and a hash may not.
        return {_TAG_OF_TYPE[kind]: sorted(_encode(list(value), key, counter), key=repr)}
    if kind in (dict, OrderedDict):
        return _encode_mapping(value, key, counter)
    if isinstance(value, Mapping) and not isinstance(value, dict):  # a config of the user's, say
        return _encode_mapping(dict(value), key, counter)
    if kind is np.ndarray and _is_storable(value.dtype):
        return {"_array_": value.tolist(), "dtype": str(value.dtype), "shape": list(value.shape)}
    if isinstance(value, np.generic) and _is_storable(value.dtype):
        return {"_scalar_": value.item(), "dtype": str(value.dtype)}
    if isinstance(value, os.PathLike):
        return {"_path_": os.fspath(value)} if isinstance(value, PurePath) else os.fspath(value)
    raise InputError(
        f"{key}: a setting cannot hold the {kind.__name__} {value!r:.60}. Give numbers, text, "
        "paths and arrays, in plain lists, tuples, sets and dicts. Anything else can reach an "
        "environment through a function, as in env=lambda: MyEnv(value)."
    )


def _encode_mapping(value: dict[Any, Any], key: str, counter: Iterator[int]) -> dict[str, Any]:
    if type(value) is dict and all(type(name) is str for name in value) and not tag_of(value):
        return {name: _encode(item, f"{key}.{name}", counter) for name, item in value.items()}
    pairs = [list(pair) for pair in value.items()]
    return {_TAG_OF_TYPE[type(value)]: _encode(pairs, key, counter)}


def _is_storable(dtype: np.dtype[Any]) -> bool:
    """Return whether Python's own numbers or strings hold every value of this type exactly."""
    return dtype.kind == "U" or (dtype.kind in "biuf" and dtype.itemsize <= 8)


def _decode_tagged(tag: str, stored: dict[str, Any]) -> Any:
    content = stored[tag]
    if tag == "_path_":
        return Path(content)
    if tag in ("_array_", "_scalar_"):
        if not _is_storable(dtype := np.dtype(stored["dtype"])):
            raise ValueError(f"it cannot hold {dtype}")
        array = np.array(content, dtype)
        return array[()] if tag == "_scalar_" else array.reshape(stored.get("shape", array.shape))
    if not isinstance(content, list):
        raise TypeError("it takes a list")
    return (_COLLECTIONS | MAPPINGS)[tag](decode(content))


def _resolved(stored: dict[str, Any]) -> Resolved:
    if (digest := str(stored.get("digest"))) not in variables:
        raise InputError(
            f"{stored[VARIABLE]!r:.80}: only a run that you trust may read environment variables."
        )
    return variables[digest]
