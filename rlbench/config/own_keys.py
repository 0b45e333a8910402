"""rlbench's own keys hold plain values. Only arguments for the user's code keep their tags.

So `model={"hidden": (64, 64)}` is a list, and `algo.population=${oc.env:N}` is stored as a number.
"""

from typing import Any

from rlbench.config import schema
from rlbench.config.overrides import GROUPS
from rlbench.errors import InputError
from rlbench.usercode import arguments
from rlbench.usercode.references import TARGET

_ARGUMENT_BLOCKS = ("env.kwargs", "env.tasks[]", "eval.tasks[]")
_LABELS = ("name", "family")  # which choose a group's schema


def made_plain(value: Any, key: str = "") -> Any:
    """Return a resolved config, or the part at `key`, with no tag left in a key of ours."""
    value = _opened(value, key)
    if isinstance(value, list):
        return [made_plain(item, f"{key}[]") for item in value]
    if not isinstance(value, dict) or key in _ARGUMENT_BLOCKS:
        return value
    prefix = f"{key}." if key else ""
    own = _own_keys(value, key)
    return {
        name: made_plain(item, f"{prefix}{name}") if name in own else item
        for name, item in value.items()
    }


def _own_keys(block: dict[str, Any], key: str) -> set[str]:
    if TARGET not in block:
        return set(block)
    if key not in GROUPS:
        return {TARGET}
    labels = {name: _opened(item, key) for name, item in block.items() if name in _LABELS}
    return {TARGET, *schema.own_keys(key, labels)}


def _opened(value: Any, key: str) -> Any:
    """Return a value without its outermost tag."""
    tag = arguments.tag_of(value)
    if tag == arguments.VARIABLE:
        decoded = arguments.decode(value)
        items = decoded if isinstance(decoded, list) else [decoded]
        if any(isinstance(item, dict) for item in items):
            raise InputError(
                f"{key}: text from a variable is stored as it was typed, which a whole block "
                "cannot be. Give each of its keys a ${oc.env:...} of its own."
            )
        return decoded
    if tag in arguments.MAPPINGS:
        return {str(name): item for name, item in value[tag]}
    return value[tag] if tag else value
