"""What all of the report's figures share: their style, grid, legend and scales."""

import io
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator, NullFormatter

from rlbench.analysis.pens import Pen
from rlbench.analysis.table import compact

WIDTH = 7.0  # inches: the text of a page with two columns
MAX_CHARACTERS = 44  # of a label
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "pdf.fonttype": 42,  # publishers refuse type 3
    "svg.hashsalt": "rlbench",  # so that the same runs give the same bytes
}


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(STYLE)


class StyledFigure(Figure):
    """A figure that keeps the report's style whenever it is saved, and shows in a notebook."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def as_svg_and_pdf(self) -> tuple[bytes, bytes]:
        svg, pdf, engine = io.BytesIO(), io.BytesIO(), self.get_layout_engine()
        self.savefig(svg, format="svg", metadata={"Date": None})
        self.set_layout_engine("none")  # laying out takes most of the time, and is done now
        self.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        self.set_layout_engine(engine)
        return svg.getvalue(), pdf.getvalue()

    def _repr_svg_(self) -> str:
        return self.as_svg_and_pdf()[0].decode()


def grid(
    rows: int, columns: int, height: float, size: tuple[float, float] | None, **sharing: Any
) -> tuple[StyledFigure, Any]:
    """A figure and its panels. `size` is the user's width, and height of a row."""
    width, height = size or (WIDTH if columns > 1 else 0.65 * WIDTH, height)
    figure = StyledFigure(figsize=(width, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def legend(owner: Any, entries: Sequence[tuple[str, Pen]], inches: float, **place: Any) -> int:
    """In as few rows as fit a width. `place` must lie outside the panels, to cover no data.

    Returns how many rows it has.
    """
    lines = [Line2D([], [], color=pen.colour, linestyle=pen.dashes) for _, pen in entries]
    texts = [text for text, _ in entries]
    entry = 0.5 + 0.06 * max(map(len, texts))  # its width in inches, roughly
    rows = math.ceil(len(texts) / max(inches // entry, 1))
    owner.legend(lines, texts, ncols=math.ceil(len(texts) / rows), columnspacing=1.2, **place)
    return rows


def scale(axes: Any, name: str, kind: str = "linear", values: Any = ()) -> None:
    """Scale and tick the x or y axis. A logarithmic one is linear around 0 if `values` need it."""
    axis, room, values = getattr(axes, f"{name}axis"), _room(axes, name), np.asarray(values)
    sizes, even = np.abs(values[np.isfinite(values) & (values != 0)]), [1, 2, 2.5, 5, 10]
    if kind == "linear" or not len(sizes):
        axis.set_major_locator(MaxNLocator(room, steps=even))
        return
    # Returns that cross 0 come arbitrarily close to it, which is worth no more than two decades.
    crosses, around_zero = (values < 0).any() and (values > 0).any(), (values <= 0).any()
    least, most = max(sizes.min(), crosses * sizes.max() / 100), sizes.max()
    linear_part = {"linthresh": least, "linscale": 0.7} if around_zero else {}
    getattr(axes, f"set_{name}scale")("symlog" if around_zero else "log", **linear_part)
    axis.set_major_formatter(lambda value, _: compact(value))
    axis.set_minor_formatter(NullFormatter())

    def on_both_sides(places: np.ndarray) -> FixedLocator:
        places = places[places >= least * around_zero]
        return FixedLocator([*-places, 0, *places])

    decades = 10.0 ** np.arange(math.floor(math.log10(least)), math.log10(most) + 0.1)
    axis.set_minor_locator(on_both_sides(decades))
    if most < 10 * least:
        axis.set_major_locator(MaxNLocator(3, steps=even))
    elif most < 100 * least:
        axis.set_major_locator(on_both_sides(np.outer(decades, [1, 3]).ravel()))
    else:
        stride = math.ceil(len(decades) * (1 + crosses) / room)
        axis.set_major_locator(on_both_sides(decades[::-stride]))


def _room(axes: Any, name: str) -> int:
    """How many intervals between tick labels fit along a panel's axis, roughly."""
    (width, height), panels = axes.figure.get_size_inches(), axes.get_gridspec()
    across, up = (width - 1) / panels.ncols / 0.4, (height / panels.nrows - 0.8) / 0.25
    return min(max(int(across if name == "x" else up), 2), 8)


def clipped(text: str) -> str:
    """In the middle, since the labels of variants differ at their ends."""
    half = MAX_CHARACTERS // 2
    return text if len(text) <= MAX_CHARACTERS else f"{text[: half - 1]}…{text[-half:]}"
