"""The report's tables on the runs themselves: their settings, diagnoses, warnings and failures."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from rlbench.analysis.comparison import Comparison
from rlbench.analysis.names import brief, differing
from rlbench.analysis.runs import LoadedRun, Place
from rlbench.analysis.table import Table, Value
from rlbench.analysis.tables import LEAD, lead
from rlbench.loggers.publishing import publishable
from rlbench.runs.folder import RunFolder

MAX_ERROR = 200  # characters
Censor = Callable[[str], str]  # makes a text fit to publish


def run_tables(comparisons: list[Comparison], censor: Censor) -> list[Table]:
    """Return the tables on the runs."""
    return [
        _settings(comparisons),
        _diagnoses(comparisons),
        _warnings(comparisons, censor),
        _unfinished(comparisons, censor),
    ]


def censor_for(roots: Sequence[Place]) -> Censor:
    """Return what makes a text fit to publish. A path below a root starts at that root's name."""
    paths = [str(RunFolder(Path(root)).path) for root in roots]
    names = {path: name for path in paths if (name := Path(publishable(path)).name)}

    @functools.cache
    def censor(text: str) -> str:
        for path, name in names.items():
            text = text.replace(path, name)
        return publishable(text)

    return censor


def _settings(comparisons: list[Comparison]) -> Table:
    rows = []
    for comparison in comparisons:
        keys = _chosen_differently(comparison)
        for group in comparison.groups if keys else []:
            config = group.config
            shown = ["algo.policy"] if group.is_baseline else keys
            own = [f"{key}={brief(config[key])}" for key in shown if config.get(key) is not None]
            rows.append([*lead(comparison, group), "  ".join(own)])
    caption = (
        "The settings on which the groups of an environment disagree. Unset ones are left out."
    )
    return Table("settings", "Settings that differ", caption, [*LEAD, "settings"], rows)


def _chosen_differently(comparison: Comparison) -> list[str]:
    """Return the keys that differ. One that only a single algorithm has is nobody's choice."""
    configs = [group.config for group in comparison.learners or comparison.groups]
    return [
        key
        for key in differing(configs)
        if key not in ("algo.name", "algo.family")
        and len({repr(config[key]) for config in configs if key in config}) > 1
    ]


def _diagnoses(comparisons: list[Comparison]) -> Table:
    rows: list[list[Value]] = []
    for comparison in comparisons:
        for group in comparison.groups:
            by_title = defaultdict(list)
            for run in group.runs:
                for diagnosis in run.diagnoses:
                    by_title[diagnosis.title].append(diagnosis)
            for alike in by_title.values():
                share = f"{len(alike)} of {len(group.runs)}"
                rows.append([comparison.label, group.label, share, str(alike[0])])
    caption = "Known failures that the runs' metrics show. The figures are the first such run's."
    header = ["environment", "algorithm", "runs", "diagnosis"]
    return Table("diagnoses", "Diagnoses", caption, header, rows)


def _warnings(comparisons: list[Comparison], censor: Censor) -> Table:
    rows: list[list[Value]] = []
    for comparison in comparisons:
        for group in comparison.groups:
            messages = Counter(message for run in group.runs for message in run.warnings)
            for message, count in messages.most_common():
                share = f"{count} of {len(group.runs)}"
                rows.append([comparison.label, group.label, share, censor(message)])
    header = ["environment", "algorithm", "runs", "warning"]
    return Table("warnings", "Warnings", "What the runs warned of as they went.", header, rows)


def _unfinished(comparisons: list[Comparison], censor: Censor) -> Table:
    rows: list[list[Value]] = [
        [
            censor(str(run.path)),
            "no valid score" if run.status == "finished" else run.status,
            "the worst" if run.failed else "nothing",
            int(run.costs["steps"]),
            censor(_last_line_of_error(run))[:MAX_ERROR],
        ]
        for comparison in comparisons
        for run in comparison.runs
        if run.score is None
    ]
    caption = (
        "A run that failed by itself counts as the worst. One that is still going, was stopped or "
        "lost its machine enters no score or curve."
    )
    header = ["run", "status", "counts as", "steps", "error"]
    return Table("unfinished", "Failed and unfinished runs", caption, header, rows)


def _last_line_of_error(run: LoadedRun) -> str:
    return str(run.record.get("error") or "").rpartition("\n")[2]
