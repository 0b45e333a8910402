"""The one hook by which an algorithm leaves more than a policy in its run folder."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from rlbench.algos.archive import Archive

Rows = list[dict[str, Any]]


class Extras(NamedTuple):
    """What a run writes beside its policy when training stops."""

    tables: dict[str, Rows]  # by the name of a CSV file
    archive: Archive | None = None


@runtime_checkable
class HasExtras(Protocol):
    """An algorithm whose result is more than one policy."""

    def extras(self, rows: Rows) -> Extras:
        """`rows` are the run's metrics, up to the iteration of its best policy."""
