"""Small plots of metrics as SVG. A report may have tens of thousands, so Matplotlib is too slow."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from rlbench.analysis.numbers import compact, show
from rlbench.runs.history import Series

MAX_POINTS = 100  # of a line
FEW_POINTS = 12  # So few get a dot each.
LOG_SPAN = 1e4  # Positive values with so large a ratio get a log axis, if most are small.
LARGEST = 1e300  # Beyond this, the arithmetic of an axis would overflow.
# The picture, and the frame inside it, in the picture's units.
WIDTH, HEIGHT = 1000, 520
LEFT, RIGHT, TOP, BOTTOM = 190, 980, 24, 450


class Trace(NamedTuple):
    """A metric as it is drawn. Where it has too many values, a point stands for several."""

    steps: np.ndarray
    means: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    last: float  # NaN if it has no value

    @classmethod
    def of(cls, series: Series) -> "Trace":
        steps, values = series.steps, series.values.clip(-LARGEST, LARGEST)
        last = float(values[-1]) if len(values) else math.nan
        if len(values) <= MAX_POINTS:
            return cls(steps, values, values, values, last)
        starts = np.arange(MAX_POINTS) * len(values) // MAX_POINTS
        sizes = np.diff(starts, append=len(values))
        return cls(
            steps=np.add.reduceat(steps, starts) / sizes,
            means=np.add.reduceat(values, starts) / sizes,
            lows=np.minimum.reduceat(values, starts),
            highs=np.maximum.reduceat(values, starts),
            last=last,
        )


class Line(NamedTuple):
    """A trace in a plot."""

    trace: Trace
    colour: str
    banded: bool = False  # whether the range behind each point is shaded


class _Axis(NamedTuple):
    """Maps values to heights in the picture."""

    low: float
    high: float
    is_log: bool

    @classmethod
    def around(cls, lines: Sequence[Line]) -> "_Axis":
        low = min(float((t.lows if banded else t.means).min()) for t, _, banded in lines)
        high = max(float((t.highs if banded else t.means).max()) for t, _, banded in lines)
        if low > 0 and high > LOG_SPAN * low and np.median(lines[0].trace.means) < high / 100:
            return cls(math.log10(low), math.log10(high), True)
        if high - low <= 1e-9 * abs(high) + 1 / LARGEST:
            room = abs(high) / 2 if abs(high) > 1 / LARGEST else 1.0
            return cls(low - room, high + room, False)
        return cls(low, high, False)

    def heights(self, values: np.ndarray) -> np.ndarray:
        return BOTTOM - ((np.log10(values) if self.is_log else values) - self.low) * self._scale

    def ticks(self) -> list[tuple[int, str]]:
        """Return the height and the label of a few round values."""
        step = _round_step(self.high - self.low)
        if self.is_log:
            step = math.ceil(step)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        size = max(abs(self.low), abs(self.high))
        ticks = []
        for value in (multiple * step for multiple in multiples):
            label = f"1e{value:.0f}" if self.is_log else _label(value, step, size)
            ticks.append((round(BOTTOM - (value - self.low) * self._scale), label))
        return ticks

    @property
    def _scale(self) -> float:
        return (BOTTOM - TOP) / (self.high - self.low)


def plot(lines: Sequence[Line], steps: float) -> Markup:
    """Return lines against steps from 0 to `steps`, as SVG. No text of the user's enters it."""
    lines = [line for line in lines if len(line.trace.steps)]
    steps = max(steps, 1)
    parts = [_steps_axis(steps)]
    if not lines:
        parts.append(f'<text class="x" x="{(LEFT + RIGHT) // 2}" y="240">No finite value</text>')
    else:
        axis = _Axis.around(lines)
        for y, label in axis.ticks():
            parts.append(f'<path class="grid" d="M{LEFT} {y}H{RIGHT}"/>')
            parts.append(f'<text x="{LEFT - 14}" y="{y + 13}">{label}</text>')
        parts += [_drawn(line, axis, steps) for line in lines]
    return Markup(f'<svg viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(parts)}</svg>')


def _drawn(line: Line, axis: _Axis, steps: float) -> str:
    trace = line.trace
    x = LEFT + trace.steps * ((RIGHT - LEFT) / steps)
    y = axis.heights(trace.means)
    svg = f'<polyline stroke="{line.colour}" points="{_points(x, y)}"/>'
    if len(x) <= FEW_POINTS:
        dots = "".join(f"M{across:.0f} {up:.0f}h0" for across, up in zip(x, y, strict=True))
        svg += f'<path class="dots" stroke="{line.colour}" d="{dots}"/>'
    if line.banded and trace.lows is not trace.means:
        edge = axis.heights(np.concatenate([trace.lows, trace.highs[::-1]]))
        outline = _points(np.concatenate([x, x[::-1]]), edge)
        svg = f'<polygon fill="{line.colour}" points="{outline}"/>{svg}'
    return svg


def _points(x: np.ndarray, y: np.ndarray) -> str:
    pairs = np.empty((len(x), 2), np.int64)
    pairs[:, 0] = x
    pairs[:, 1] = y
    return ("%d,%d " * len(x)) % tuple(pairs.ravel().tolist())


@functools.lru_cache(maxsize=1)  # The plots of a page all have the same.
def _steps_axis(steps: float) -> str:
    svg = f'<path class="axis" d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}"/>'
    step = max(_round_step(steps), 1)
    for n in range(math.floor(steps / step) + 1):
        x = LEFT + round(n * step / steps * (RIGHT - LEFT))
        svg += f'<path class="axis" d="M{x} {BOTTOM}v12"/>'
        svg += (
            f'<text class="x" x="{min(x, WIDTH - 50)}" y="{HEIGHT - 14}">{compact(n * step)}</text>'
        )
    return svg


def _round_step(span: float) -> float:
    """Return 1, 2 or 5 times a power of ten, of which the span holds between two and five."""
    power = 10.0 ** math.floor(math.log10(span / 2))
    return max(step for step in (power, 2 * power, 5 * power) if step <= span / 2 * (1 + 1e-9))


def _label(value: float, step: float, size: float) -> str:
    """Return a tick's label, with as many digits as tell it from its neighbours."""
    if step < size / 200:
        return show(value, 4 * step, size)
    return compact(value) if 1e-3 <= size < 1e15 else f"{value:.3g}"
