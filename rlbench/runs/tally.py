"""How far a run has come: the loop's own part of a checkpoint."""

from dataclasses import dataclass, field
from typing import Any

from rlbench.runs.guard import Validated

Row = dict[str, Any]  # of the metrics


@dataclass
class Tally:
    """The counts, the last row and the best policies of a run."""

    iterations: int = 0
    steps: int = 0
    seconds: float = 0.0
    row: Row | None = None  # the last one written
    unvalidated: Row | None = None  # the metrics of a step that is not yet a row
    best: Validated | None = None
    warnings: list[str] = field(default_factory=list)
    finalists: list[Validated] = field(default_factory=list)  # if there is a guard
    untrained: bool = True  # The policy from before the first step is yet to be validated.

    @property
    def best_score(self) -> float | None:
        return self.best["score"] if self.best else None
