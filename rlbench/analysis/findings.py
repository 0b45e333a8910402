"""All that a report says of some runs, before it is drawn or written anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rlbench.analysis import by_task, plotted, runs, suite
from rlbench.analysis.cautions import cautions_on
from rlbench.analysis.comparison import Comparison, compare
from rlbench.analysis.figures import MAX_PANELS
from rlbench.analysis.options import Options
from rlbench.analysis.pens import Pen, choose_pens
from rlbench.analysis.playing import Player
from rlbench.analysis.run_tables import Censor, censor_for, run_tables
from rlbench.analysis.runs import Place
from rlbench.analysis.suite import Suite
from rlbench.analysis.table import Table
from rlbench.analysis.tables import score_tables
from rlbench.errors import InputError


class Flag(NamedTuple):
    """A caution at the top of a report."""

    subject: str
    text: str


@dataclass(frozen=True)
class Findings:
    """What the page, the terminal and W&B each show in their way."""

    comparisons: list[Comparison]
    suite: Suite | None
    tables: list[Table]
    plotted: dict[str, str]  # CSV, by the name of its file
    flags: list[Flag]
    pens: dict[str, Pen]
    censor: Censor


def gather(roots: Sequence[Place], options: Options, player: Player) -> Findings:
    """Read the runs below some folders, and work out what a report says of them."""
    loaded, damaged = runs.load(roots)
    if not loaded:
        raise InputError("No run could be read:\n" + "\n".join(damaged[:5]))
    comparisons = compare(loaded, options)
    aggregated, cautions = suite.assemble(comparisons, options, player.random_return)

    flags = [Flag(each.label, " ".join(cautions_on(each))) for each in comparisons]
    flags.append(Flag("Aggregates", " ".join(cautions)))
    if len(comparisons) > MAX_PANELS:
        flags.append(Flag("Figures", f"Only the first {MAX_PANELS} environments are drawn."))
    flags += [Flag("Skipped", problem) for problem in damaged]

    panels = [comparison.drawn for comparison in comparisons]
    if aggregated:
        panels.append([aggregated.tasks[0].group(label) for label in aggregated.labels])
    censor = censor_for(roots)
    tables = [
        *score_tables(comparisons, aggregated, options),
        by_task.make_table(comparisons, censor),
    ]
    return Findings(
        comparisons=comparisons,
        suite=aggregated,
        tables=tables + run_tables(comparisons, censor),
        plotted=plotted.make_files(comparisons, aggregated),
        flags=[Flag(subject, censor(text)) for subject, text in flags if text],
        pens=choose_pens(panels, options),
        censor=censor,
    )
