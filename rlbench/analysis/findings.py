"""All that a report says of some runs, before it is drawn or written anywhere."""

from dataclasses import dataclass

from rlbench.analysis import plotted, suite
from rlbench.analysis.comparison import Comparison
from rlbench.analysis.figures import MAX_PANELS
from rlbench.analysis.options import Options
from rlbench.analysis.pens import Pen, choose_pens
from rlbench.analysis.playing import Player
from rlbench.analysis.suite import Suite
from rlbench.analysis.table import Table
from rlbench.analysis.tables import make_tables


@dataclass(frozen=True)
class Findings:
    """What the page, the terminal and W&B each show in their way."""

    comparisons: list[Comparison]
    suite: Suite | None
    tables: list[Table]
    plotted: dict[str, str]  # CSV, by the name of its file
    flags: list[tuple[str, str]]  # pairs of a subject and a caution
    pens: dict[str, Pen]


def gather(
    comparisons: list[Comparison], damaged: list[str], options: Options, player: Player
) -> Findings:
    found, cautions = suite.assemble(comparisons, options, player.random_return)
    flags = [(c.label, " ".join(own)) for c in comparisons if (own := c.flags())]
    if cautions:
        flags.append(("Aggregates", " ".join(cautions)))
    if len(comparisons) > MAX_PANELS:
        flags.append(("Figures", f"Only the first {MAX_PANELS} environments are drawn."))
    flags += [("Skipped", problem) for problem in damaged]
    panels = [comparison.drawn for comparison in comparisons]
    if found:
        panels.append([found.tasks[0].group(label) for label in found.labels])
    tables, files = make_tables(comparisons, found, options), plotted.make_files(comparisons, found)
    return Findings(comparisons, found, tables, files, flags, choose_pens(panels, options))
