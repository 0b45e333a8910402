"""The same comparison as a W&B Report: our statistics as tables, beside W&B's live curves."""

import re
from typing import Any

import wandb_workspaces.reports.v2 as reports

from rlbench.analysis.comparison import MAX_DRAWN, Comparison
from rlbench.analysis.findings import Findings
from rlbench.analysis.panels import metrics_by_section
from rlbench.analysis.runs import LoadedRun
from rlbench.analysis.table import Table

Place = tuple[str, str, str]  # a run's entity, project and id on W&B
PANELS_IN_A_ROW = 4
SMALL = 24 // PANELS_IN_A_ROW  # W&B's grid is 24 units wide.


def publish(findings: Findings, places: dict[Any, Place]) -> str:
    """Publish a report and return its address. `places` says where each run was uploaded."""
    comparisons = findings.comparisons
    flags = [f"{subject}: {text}" for subject, text in findings.flags]
    blocks: list[Any] = [reports.MarkdownBlock(_plain(flag)) for flag in flags]
    for comparison in comparisons:
        blocks += _curves(comparison, findings, places)
    for table in filter(lambda table: table.rows, findings.tables):
        blocks += [
            reports.H1(table.title),
            reports.P(" ".join([table.caption, *table.footnotes])),
            reports.MarkdownBlock(_markdown(table)),
        ]
    entity, project, _ = next(iter(places.values()))
    title = "rlbench: " + ", ".join(comparison.label for comparison in comparisons)
    return str(
        reports.Report(project, entity, title[:120], blocks=blocks, width="fluid").save().url
    )


def _curves(comparison: Comparison, findings: Findings, places: dict[Any, Place]) -> list[Any]:
    """Return the blocks on one environment: the comparison, and the panels of its runs' pages."""
    panels = [
        _panel(f"Validation return against {name}", x, "eval/return_mean")
        for name, x in (("steps", "steps"), ("seconds", "time/seconds"))
    ]
    blocks = _grid(
        {group.label: group.counted for group in comparison.drawn}, panels, findings, places
    )

    # A run that was interrupted counts in no comparison, and its metrics may tell why it was.
    groups = {group.label: group.runs for group in comparison.groups[:MAX_DRAWN]}
    uploaded = [run for runs in groups.values() for run in runs if run.path in places]
    for title, names in metrics_by_section(uploaded).items():
        panels = [_panel(name, "steps", name, place) for place, name in enumerate(names)]
        blocks += [reports.H2(title), *_grid(groups, panels, findings, places)]
    return [reports.H1(comparison.label), *blocks] if blocks else []


def _panel(title: str, x: str, metric: str, place: int | None = None) -> Any:
    """Return a plot of a metric. One with a `place` is small, and they are laid out in rows."""
    panel = reports.LinePlot(title, x, [metric], groupby_rangefunc="stderr")
    if place is not None:
        row, column = divmod(place, PANELS_IN_A_ROW)
        panel.layout = reports.Layout(x=column * SMALL, y=row * SMALL, w=SMALL, h=SMALL)
    return panel


def _grid(
    groups: dict[str, list[LoadedRun]],
    panels: list[Any],
    findings: Findings,
    places: dict[Any, Place],
) -> list[Any]:
    """Return a grid of panels on some groups' runs, or nothing if none of them is on W&B."""
    runsets = []
    colouring: dict[Any, Any] = {}
    for label, all_runs in groups.items():
        runs = [run for run in all_runs if run.path in places]
        if not runs:
            continue
        ids = [places[run.path][2] for run in runs]
        runsets.append(
            reports.Runset(
                *places[runs[0].path][:2],
                name=label,
                filters=f"ID in {ids!r}",
                groupby=["config.variant"],
            )
        )
        if pen := findings.pens.get(label):
            key = reports.RunsetGroupKey(reports.Config("variant"), runs[0].variant)
            colouring[reports.RunsetGroup(label, (key,))] = pen.colour
    if not runsets:
        return []
    return [reports.PanelGrid(runsets=runsets, panels=panels, custom_run_colors=colouring)]


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$#!])", r"\\\1", text).replace("\n", " ")


def _markdown(table: Table) -> str:
    header, *rows = ([_plain(cell) for cell in row] for row in (table.header, *table.texts()))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
