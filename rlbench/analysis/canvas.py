"""What all of the report's figures share: their style, grid, legend and scales."""

import io
import math
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, MaxNLocator, NullFormatter, ScalarFormatter
from rich.cells import cell_len

from rlbench.analysis.numbers import compact
from rlbench.analysis.pens import Pen
from rlbench.media.lettering import keep_as_text

WIDTH = 7.0  # inches: the text of a page with two columns
CHARACTER_WIDTH = 0.062  # inches, roughly
MAX_CHARACTERS = 44  # of a label
EVEN_STEPS = [1, 2, 2.5, 5, 10]  # between ticks
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "pdf.fonttype": 42,  # publishers refuse type 3
    "svg.hashsalt": "rlbench",  # so that the same runs give the same bytes
}

AxisName = Literal["x", "y"]


class LegendEntry(NamedTuple):
    """A line of a legend."""

    text: str
    pen: Pen


def styled() -> AbstractContextManager[None]:
    """Return a context in which Matplotlib has the report's style."""
    return matplotlib.rc_context(STYLE)


class StyledFigure(Figure):
    """A figure that keeps the report's style whenever it is saved, and shows in a notebook."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def settle_texts(self) -> None:
        """Give each text that the figure has so far the fonts that its letters need."""
        keep_as_text(self.findobj(Text))

    def as_svg(self) -> bytes:
        """Return the figure as SVG, with no date in it."""
        svg = io.BytesIO()
        self.savefig(svg, format="svg", metadata={"Date": None})
        return svg.getvalue()

    def as_svg_and_pdf(self) -> tuple[bytes, bytes]:
        """Return the figure in both formats, with no date in either."""
        svg = self.as_svg()
        engine = self.get_layout_engine()
        self.set_layout_engine("none")  # laying out takes most of the time, and is done now
        pdf = io.BytesIO()
        self.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        self.set_layout_engine(engine)
        return svg, pdf.getvalue()

    def _repr_svg_(self) -> str:
        return self.as_svg().decode()


def grid(
    rows: int, columns: int, height: float, size: tuple[float, float] | None, **sharing: Any
) -> tuple[StyledFigure, np.ndarray]:
    """Return a figure and its panels. `size` is the user's width, and height of a row."""
    width, height = size or (WIDTH if columns > 1 else 0.65 * WIDTH, height)
    figure = StyledFigure(figsize=(width, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def legend(
    owner: Figure | Axes, entries: Sequence[LegendEntry], inches: float, **place: Any
) -> int:
    """Add a legend in as few rows as fit a width, and return how many those are.

    `place` must lie outside the panels, to cover no data.
    """
    lines = [Line2D([], [], color=pen.colour, linestyle=pen.dashes) for _, pen in entries]
    texts = [entry.text for entry in entries]
    entry_width = 0.5 + CHARACTER_WIDTH * max(map(cell_len, texts))
    rows = math.ceil(len(texts) / max(inches // entry_width, 1))
    owner.legend(lines, texts, ncols=math.ceil(len(texts) / rows), columnspacing=1.2, **place)
    return rows


def set_title(axes: Axes, text: str) -> None:
    """Give a panel a title in lines that fit it. Matplotlib's own wrapping would read it as TeX."""
    characters = _panel_inches(axes, "x") / CHARACTER_WIDTH * len(text) / max(cell_len(text), 1)
    axes.set_title(textwrap.fill(text, max(int(characters), 12), break_on_hyphens=False))


def scale(axes: Axes, name: AxisName, kind: str = "linear", values: Any = ()) -> None:
    """Scale and tick the x or y axis. A logarithmic one is linear around 0 if `values` need it."""
    axis = axes.xaxis if name == "x" else axes.yaxis
    values = np.asarray(values)
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    room = _room_for_ticks(axes, name)
    if kind == "linear" or not len(sizes):
        axis.set_major_locator(MaxNLocator(room, steps=EVEN_STEPS))
        return

    crosses_zero = (values < 0).any() and (values > 0).any()
    reaches_zero = (values <= 0).any()
    most = sizes.max()
    # Returns that cross 0 come arbitrarily close to it, which is worth no more than two decades.
    least = max(sizes.min(), most / 100) if crosses_zero else sizes.min()
    set_scale = axes.set_xscale if name == "x" else axes.set_yscale
    if reaches_zero:
        set_scale("symlog", linthresh=least, linscale=0.7)
    else:
        set_scale("log")
    axis.set_major_formatter(lambda value, _: compact(value))
    axis.set_minor_formatter(NullFormatter())

    def on_both_sides(places: np.ndarray) -> FixedLocator:
        places = places[places >= least] if reaches_zero else places
        return FixedLocator([*-places, 0, *places])

    decades = 10.0 ** np.arange(math.floor(math.log10(least)), math.log10(most) + 0.1)
    axis.set_minor_locator(on_both_sides(decades))
    if most < 10 * least:
        axis.set_major_locator(MaxNLocator(3, steps=EVEN_STEPS))
        axis.set_major_formatter(ScalarFormatter())  # three digits may not tell the ticks apart
    elif most < 100 * least:
        axis.set_major_locator(on_both_sides(np.outer(decades, [1, 3]).ravel()))
    else:
        stride = math.ceil(len(decades) * (1 + crosses_zero) / room)
        axis.set_major_locator(on_both_sides(decades[::-stride]))


def _panel_inches(axes: Any, name: AxisName) -> float:
    """Return a panel's width or height, roughly, before the figure is laid out."""
    width, height = axes.figure.get_size_inches()
    panels = axes.get_gridspec()
    return float((width - 1) / panels.ncols if name == "x" else height / panels.nrows - 0.8)


def _room_for_ticks(axes: Axes, name: AxisName) -> int:
    """Return how many intervals between tick labels fit along a panel's axis."""
    label_inches = 0.4 if name == "x" else 0.25
    return min(max(int(_panel_inches(axes, name) / label_inches), 2), 8)


def clipped(text: str) -> str:
    """Shorten a label in the middle, since the labels of variants differ at their ends."""
    half = MAX_CHARACTERS // 2
    return text if len(text) <= MAX_CHARACTERS else f"{text[: half - 1]}…{text[-half:]}"
