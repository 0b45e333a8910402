"""The same comparison as a W&B Report: our statistics as tables, beside W&B's live curves."""

import re
from typing import Any

import wandb_workspaces.reports.v2 as reports

from rlbench.analysis.findings import Findings
from rlbench.analysis.table import Table

Place = tuple[str, str, str]  # a run's entity, project and id on W&B


def publish(findings: Findings, places: dict[Any, Place]) -> str:
    """Publish a report and return its address. `places` says where each run was uploaded."""
    comparisons = findings.comparisons
    flags = [f"{subject}: {text}" for subject, text in findings.flags]
    blocks: list[Any] = [reports.MarkdownBlock(_plain(flag)) for flag in flags]
    for comparison in comparisons:
        runsets = []
        colouring: dict[Any, Any] = {}
        for group in comparison.drawn:
            runs = [run for run in group.counted if run.path in places]
            if not runs:
                continue
            ids = [places[run.path][2] for run in runs]
            runsets.append(
                reports.Runset(
                    *places[runs[0].path][:2],
                    name=group.label,
                    filters=f"ID in {ids!r}",
                    groupby=["config.variant"],
                )
            )
            key = reports.RunsetGroupKey(reports.Config("variant"), runs[0].variant)
            colouring[reports.RunsetGroup(group.label, (key,))] = findings.pens[group.label].colour
        panels: list[Any] = [
            reports.LinePlot(
                f"Validation return against {name}",
                x,
                ["eval/return_mean"],
                groupby_rangefunc="stderr",
            )
            for name, x in (("steps", "steps"), ("seconds", "time/seconds"))
        ]
        grid = reports.PanelGrid(runsets=runsets, panels=panels, custom_run_colors=colouring)
        blocks += [reports.H1(comparison.label), grid] if runsets else []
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


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$#!])", r"\\\1", text).replace("\n", " ")


def _markdown(table: Table) -> str:
    header, *rows = ([_plain(cell) for cell in row] for row in (table.header, *table.texts()))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
