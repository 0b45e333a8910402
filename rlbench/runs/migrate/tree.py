"""Configs and states as files hold them."""

from typing import Any

Tree = dict[str, Any]


def add_keys(group: Tree, **values: Any) -> None:
    """Give a group of settings the keys that it lacks, with values that say what its run did."""
    for key, value in values.items():
        group.setdefault(key, value)
