"""A sweep's page: what it recommends and why, and how the objective follows each key."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from rlbench.analysis import templates
from rlbench.analysis.names import brief
from rlbench.analysis.page import FILE_NAME
from rlbench.analysis.selection import FinalRound, ScoredTrial
from rlbench.analysis.sweep_figures import make_figures
from rlbench.analysis.table import Return, Steps, Table, Value
from rlbench.loggers.publishing import publishable
from rlbench.system import atomic


class Advice(NamedTuple):
    """The recommended settings, in the two forms in which a user can take them."""

    command: str
    path: Path  # where the preset would go
    preset: str


class SweepFindings(NamedTuple):
    """All that a sweep's page says."""

    label: str
    trials: list[ScoredTrial]  # the best first
    final: FinalRound | None
    advice: Advice | None


def write(folder: Path, findings: SweepFindings) -> Path:
    """Write the page and its tables into a sweep's folder, and return the page's path."""
    final, advice = findings.final, findings.advice
    tables = [*([final.table()] if final else []), _trials(findings.trials)]
    pictures = [
        (picture, templates.data_url("image/svg+xml", picture.figure.as_svg()))
        for picture in make_figures(findings.trials, final)
    ]
    page = templates.render(
        "sweep.html",
        label=findings.label,
        trials=len(findings.trials),
        verdict=final and final.verdict(),
        advice=advice and {key: publishable(str(text)) for key, text in advice._asdict().items()},
        pictures=pictures,
        tables=tables,
    )
    if not final:
        (folder / "final_round.csv").unlink(missing_ok=True)
    for table in tables:
        atomic.write(folder / f"{table.name}.csv", table.as_csv().encode())
    atomic.write(folder / FILE_NAME, page.encode())
    return folder / FILE_NAME


def _cell(value: Any) -> Value:
    """Return a key's value as a cell. A number stays one, and so has all its digits in CSV."""
    return value if type(value) in (int, float) else brief(value)


def _trials(trials: list[ScoredTrial]) -> Table:
    keys = list(dict.fromkeys(key for trial in trials for key in trial.values))
    objectives = [trial.objective for trial in trials if not math.isnan(trial.objective)]
    spread = (max(objectives) - min(objectives)) / len(objectives)
    rows: list[list[Value]] = [
        [
            rank,
            Return(trial.objective, spread),
            Steps(trial.steps),
            trial.state,
            *(_cell(trial.values.get(key)) for key in keys),
        ]
        for rank, trial in enumerate(trials, 1)
    ]
    caption = (
        "The objective is the mean return over a trial's seeds. The best of many is partly the "
        "luckiest, so it only decides who enters the final round."
    )
    return Table("trials", "Trials", caption, ["rank", "objective", "steps", "state", *keys], rows)
