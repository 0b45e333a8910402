"""The numbers behind the curves and profiles, as CSV, for those who draw their own."""

import math

import numpy as np

from rlbench.analysis.comparison import Comparison
from rlbench.analysis.runs import AXES
from rlbench.analysis.suite import MOMENTS, Suite
from rlbench.analysis.table import as_csv


def make_files(comparisons: list[Comparison], suite: Suite | None) -> dict[str, str]:
    """Return each file's text by its name, which is that of its figure if it has one."""
    files = {f"curves_{axis}": _curves(comparisons, axis) for axis in AXES}
    files["validations"] = _validations(comparisons)
    return files | ({"profiles": _profiles(suite)} if suite else {})


def _curves(comparisons: list[Comparison], axis: str) -> str:
    """Return the points of every curve. A baseline has one row, which holds at any cost."""
    rows: list[list[str | float]] = []
    for comparison in comparisons:
        for group in filter(lambda group: group.is_baseline, comparison.scored):
            rows.append([comparison.label, group.label, len(group.counted), "", *group.estimate])
        for group in filter(lambda group: group.validated, comparison.groups):
            x, estimate = group.curves[axis]
            lead: list[str | float] = [comparison.label, group.label, len(group.validated)]
            rows += [[*lead, *point] for point in np.column_stack([x, *estimate]).tolist()]
    return as_csv(["environment", "algorithm", "seeds", axis, "IQM", "low", "high"], rows)


def _validations(comparisons: list[Comparison]) -> str:
    """Return every seed's validations as they were measured. An invalid one has no return."""
    rows = []
    for comparison in comparisons:
        for group in comparison.groups:
            for run in group.counted:
                lead = [comparison.label, group.label, run.config["seed"]]
                if not math.isnan(run.untrained):
                    rows.append([*lead, 0, 0.0, run.untrained])
                costs = [run.validated_at[axis] for axis in AXES]
                for steps, seconds, score in zip(*costs, run.validations, strict=True):
                    rows.append([*lead, int(steps), seconds, score])
    return as_csv(["environment", "algorithm", "seed", *AXES, "return"], rows)


def _profiles(suite: Suite) -> str:
    rows = [
        [MOMENTS[moment], label, *point]
        for (moment, label), estimate in suite.profiles.items()
        for point in np.column_stack([suite.thresholds, *estimate]).tolist()
    ]
    return as_csv(["scores", "algorithm", "threshold", "share above", "low", "high"], rows)
