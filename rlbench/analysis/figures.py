"""The report's figures: one panel per environment, and one colour per algorithm throughout."""

import io
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter

from rlbench.analysis import statistics
from rlbench.analysis.comparison import Comparison, Group

MAX_PANELS = 18
MAX_SEEDS_DRAWN = 10
# Okabe and Ito's colours, then Tol's: they stay apart for colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#332288", "#999933"),
    *("#882255", "#44AA99", "#661100", "#777777", "#AA4499", "#117733", "#000000"),
)
BUILT_IN = ("cma", "openes", "neat", "ddpg", "d4pg", "commdqn", "commac", "dial", "rial")
DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (7, 3)))
STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "pdf.fonttype": 42,  # publishers refuse type 3
}


@dataclass(frozen=True)
class Picture:
    """One figure of the report, as SVG and as PDF."""

    name: str
    title: str
    caption: str
    svg: bytes
    pdf: bytes


def colours(comparisons: list[Comparison]) -> dict[str, str]:
    """Built-in algorithms keep their colour in every report, and others take those left."""
    names = sorted({group.config["algo.name"] for c in comparisons for group in c.groups})
    fixed = {name: colour for name, colour in zip(BUILT_IN, PALETTE, strict=False) if name in names}
    spare = itertools.cycle(colour for colour in PALETTE if colour not in fixed.values())
    return {name: fixed.get(name) or next(spare) for name in names}


def make_figures(comparisons: list[Comparison]) -> Iterator[Picture]:
    colour, shown = colours(comparisons), [c for c in comparisons if c.drawn][:MAX_PANELS]
    if not shown:
        return
    curve = (
        "The IQM of validation returns, its 95% bootstrap band, and single seeds in thin "
        "lines. The dotted line is the target."
    )
    for column, (name, label) in enumerate(
        (("steps", "environment steps"), ("seconds", "seconds"))
    ):

        def panel(
            axes: Any, comparison: Comparison, column: int = column, label: str = label
        ) -> None:
            _curves(axes, comparison, colour, column)
            axes.set(xlabel=label, ylabel="validation return")

        yield Picture(f"curves_{name}", f"Learning against {name}", curve, *_render(shown, panel))
    scores = (
        "Test return: the IQM over seeds with its 95% bootstrap interval, and each seed as a dot."
    )
    yield Picture(
        "scores", "Final scores", scores, *_render(shown, lambda a, c: _scores(a, c, colour))
    )


def _render(
    shown: list[Comparison], panel: Callable[[Any, Comparison], None]
) -> tuple[bytes, bytes]:
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    rows = math.ceil(len(shown) / columns)
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(max(3.6 * columns, 5.0), 3.0 * rows), layout="constrained")
        for index, comparison in enumerate(shown):
            axes = figure.add_subplot(rows, columns, index + 1, title=_clipped(comparison.label))
            panel(axes, comparison)
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # it is laid out now
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return svg.getvalue(), pdf.getvalue()


def _styles(
    comparison: Comparison, colour: dict[str, str]
) -> Iterator[tuple[Group, dict[str, Any]]]:
    """Variants of one algorithm share its colour, and differ in their dashes."""
    dashes = {name: itertools.cycle(DASHES) for name in colour}
    for group in sorted(comparison.drawn, key=lambda group: group.label):
        name = group.config["algo.name"]
        yield group, {"color": colour[name], "linestyle": next(dashes[name])}


def _curves(axes: Any, comparison: Comparison, colour: dict[str, str], column: int) -> None:
    legend, spans = [], []
    for group, style in _styles(comparison, colour):
        curves = [
            (r.validations[:, column], r.validations[:, 2])
            for r in group.scored
            if len(r.validations)
        ]
        if not curves:
            continue
        for x, y in curves[:MAX_SEEDS_DRAWN] if len(curves) > 1 else []:
            stride = len(x) // 200 + 1
            axes.plot(x[::stride], y[::stride], color=style["color"], linewidth=0.4, alpha=0.3)
        x, (middle, low, high) = statistics.common_curve(curves)
        axes.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)
        axes.plot(x, middle, linewidth=1.6, marker="o" if len(x) == 1 else None, **style)
        legend.append((Line2D([], [], **style), f"{_clipped(group.label)}, n={len(curves)}"))
        spans.append(x[-1])
    axes.axhline(comparison.target, color="0.4", linewidth=0.7, linestyle=":")
    if spans and max(spans) > 20 * min(spans) > 0:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if column == 0 else "{x:g}")
    if legend:
        axes.legend(
            *zip(*legend, strict=True),
            fontsize=7.5,
            loc="lower right",
            framealpha=0.85,
            edgecolor="none",
        )


def _scores(axes: Any, comparison: Comparison, colour: dict[str, str]) -> None:
    for row, group in enumerate(comparison.drawn):
        own, (middle, low, high) = colour[group.config["algo.name"]], group.estimate
        if np.isfinite(low):
            axes.barh(row, high - low, left=low, height=0.5, color=own, alpha=0.35)
        axes.vlines(middle, row - 0.25, row + 0.25, color=own, linewidth=2)
        axes.plot(
            group.scores,
            row + np.linspace(-0.15, 0.15, len(group.scores)),
            ".",
            color=own,
            markersize=4,
        )
    labels = [_clipped(group.label) for group in comparison.drawn]
    axes.set_yticks(range(len(labels)), labels)
    axes.use_sticky_edges = False
    axes.set(xlabel="test return", ylim=(len(labels) - 0.5, -0.5))
    axes.grid(axis="y", visible=False)


def _clipped(text: str) -> str:
    return text if len(text) <= 44 else text[:43] + "…"
