"""The figures of a sweep's page: its final round, and its objective against each searched key."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rlbench.analysis import canvas
from rlbench.analysis.canvas import clipped
from rlbench.analysis.figures import GUIDE, Picture, draw_interval, name_rows
from rlbench.analysis.names import brief
from rlbench.analysis.pens import PALETTE, Pen
from rlbench.analysis.selection import FinalRound, ScoredTrial, mean_interval

BLUE, ORANGE, GREEN, RED = PALETTE[:4]
GREY = "#777777"
MARKS: dict[str, dict[str, Any]] = {  # by what became of a trial
    "finalist": {"marker": "D", "color": ORANGE, "markersize": 4, "zorder": 4},
    "finished": {"marker": "o", "color": BLUE, "markersize": 3.5, "zorder": 3},
    "stopped early": {"marker": "o", "color": GREY, "markersize": 3.5, "fillstyle": "none"},
    "failed": {"marker": "x", "color": RED, "markersize": 4},
}
LOG_RATIO = 20  # A key gets a log axis if its largest value is so many times its smallest.
MAX_LEVEL_TEXT = 24  # characters of a panel's options, beyond which they are slanted
COLUMNS = 3


def make_figures(trials: list[ScoredTrial], final: FinalRound | None) -> list[Picture]:
    """Draw the figures, in the order of the page."""
    keys = list(dict.fromkeys(key for trial in trials for key in trial.values))
    with canvas.styled():
        pictures = [_final_round(final)] if final and final.recommended else []
        pictures += [_objective(trials, keys, final)] if keys else []
        for picture in pictures:
            picture.figure.settle_texts()
    return pictures


def _final_round(final: FinalRound) -> Picture:
    figure, [row] = canvas.grid(1, 1, 0.7 + 0.25 * len(final.finalists), None)
    [axes] = row
    for place, finalist in enumerate(final.finalists):
        colour = GREEN if finalist is final.recommended else GREY
        scores = final.scores(finalist)
        draw_interval(axes, place, mean_interval(scores), Pen(colour, "-"))
        heights = place + np.linspace(-0.2, 0.2, len(scores))
        failed = np.isinf(finalist.returns)
        for marker, seeds in ((".", ~failed), ("x", failed)):
            axes.plot(scores[seeds], heights[seeds], marker, color=colour, markersize=3)
    canvas.scale(axes, "x")
    name_rows(row, [finalist.name for finalist in final.finalists])
    axes.set_xlabel("validation return on fresh seeds")
    caption = (
        "Each finalist's mean with its 95% interval, and each seed as a dot. The recommended one "
        "is green."
    )
    if any(finalist.failures for finalist in final.finalists):
        caption += " A cross is a run that failed, and counts as the worst."
    return Picture("final_round", "The finalists on fresh seeds", caption, figure)


def _objective(trials: list[ScoredTrial], keys: list[str], final: FinalRound | None) -> Picture:
    columns = 2 if len(keys) == 4 else min(len(keys), COLUMNS)
    figure, panels = canvas.grid(math.ceil(len(keys) / columns), columns, 2.4, None, sharey=True)
    for spare in panels.flat[len(keys) :]:
        spare.remove()
    entered = [finalist.values for finalist in final.challengers] if final else []
    kinds = ["finalist" if trial.values in entered else trial.state for trial in trials]
    kinds = [
        "failed" if trial.failures else kind for trial, kind in zip(trials, kinds, strict=True)
    ]
    defaults = final.defaults.values if final and final.defaults else {}
    lowest = min(score for trial in trials for score in trial.scores)

    for axes, key in zip(panels.flat, keys, strict=False):
        drawn = [pair for pair in zip(trials, kinds, strict=True) if key in pair[0].values]
        values = [trial.values[key] for trial, _ in drawn]
        places = _places(axes, [*values, defaults[key]] if key in defaults else values)
        for (trial, kind), place in zip(drawn, places, strict=False):
            mark = MARKS[kind]
            axes.plot(place, lowest if trial.failures else trial.objective, **mark)
            if len(trial.scores) > 1 and not trial.failures:
                ends = min(trial.scores), max(trial.scores)
                axes.plot([place, place], ends, color=mark["color"], linewidth=0.6, alpha=0.5)
        if key in defaults:
            axes.axvline(places[-1], **GUIDE)
        canvas.scale(axes, "y")
        axes.set_xlabel(clipped(key))
    for axes in panels[:, 0]:
        axes.set_ylabel("objective")
    present = [kind for kind in MARKS if kind in kinds]
    handles = [Line2D([], [], linestyle="none", **MARKS[kind]) for kind in present]
    figure.legend(handles, present, loc="outside lower center", ncols=len(present))
    caption = (
        "Each trial's mean return over its seeds, with a line from the worst seed to the best. A "
        "trial that was stopped early stands at its last validation, and one that failed at the "
        "bottom. The dashed line is the key's default."
    )
    return Picture("objective", "The objective against each key", caption, figure)


def _places(axes: Axes, values: list[Any]) -> list[float]:
    """Scale a panel's x axis for a key's values, and return where each of them lies on it."""
    if all(type(value) in (int, float) and math.isfinite(value) for value in values):
        is_wide = min(values) > 0 and max(values) >= LOG_RATIO * min(values)
        canvas.scale(axes, "x", "log" if is_wide else "linear", values)
        return values
    labels = [clipped(brief(value)) for value in values]
    options = sorted(set(labels), key=lambda label: (len(label), label))
    axes.set_xticks(range(len(options)), options)
    if sum(map(len, options)) > MAX_LEVEL_TEXT:
        axes.set_xticklabels(options, rotation=30, horizontalalignment="right")
    axes.set_xlim(-0.5, len(options) - 0.5)
    return [options.index(label) for label in labels]
