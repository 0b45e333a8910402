"""The report's figures."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from rlbench.analysis import canvas, matched, statistics
from rlbench.analysis.canvas import StyledFigure, clipped
from rlbench.analysis.comparison import Comparison, Group
from rlbench.analysis.options import Options
from rlbench.analysis.pens import PALETTE, Pen
from rlbench.analysis.runs import AXES
from rlbench.analysis.suite import MOMENTS, Suite
from rlbench.analysis.table import compact

MAX_PANELS = 18
MAX_SEEDS_DRAWN, MANY_PANELS = 10, 6  # with more panels, only the best and worst seeds are drawn
LOG_RATIO = 8  # costs go on a log axis if a panel's longest curve is so many times its shortest
GUIDE = {"color": "0.4", "linewidth": 0.7, "linestyle": (0, (4, 2))}


@dataclass(frozen=True)
class Picture:
    """One figure of the report."""

    name: str  # of its file
    title: str
    caption: str
    figure: StyledFigure


def make_figures(
    comparisons: list[Comparison], suite: Suite | None, pens: dict[str, Pen], options: Options
) -> list[Picture]:
    shown = [comparison for comparison in comparisons if comparison.drawn][:MAX_PANELS]
    with canvas.styled():
        pictures = [make(suite, pens, options) for make in (_aggregates, _profiles) if suite]
        if shown:
            pictures += [_curves(shown, axis, pens, options) for axis in AXES]
            pictures.append(_scores(shown, pens, options))
    return pictures


def _curves(shown: list[Comparison], axis: str, pens: dict[str, Pen], options: Options) -> Picture:
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    labels = {group.label for comparison in shown for group in comparison.drawn}
    one_legend = len(labels) <= len(PALETTE)
    height = 2.15 if one_legend else 3.4
    figure, panels = canvas.grid(math.ceil(len(shown) / columns), columns, height, options.size)
    for spare in panels.flat[len(shown) :]:
        spare.remove()
    thin = 2 if len(shown) > MANY_PANELS else MAX_SEEDS_DRAWN
    xscale: str = options.xscale
    if xscale == "auto":
        ends = [[group.cost(axis) for group in comparison.drawn] for comparison in shown]
        xscale = "log" if any(max(end) > LOG_RATIO * min(end) for end in ends) else "linear"

    for axes, comparison in zip(panels.flat, shown, strict=False):
        groups = [group for group in comparison.drawn if group.validated]
        drawn = [_draw_curve(axes, group, axis, pens[group.label], thin) for group in groups]
        points = np.concatenate([np.zeros((0, 2)), *drawn])
        axes.axhline(comparison.target.value, **GUIDE)
        axes.update_datalim(points)
        canvas.scale(axes, "x", xscale, points[:, 0])
        canvas.scale(axes, "y", options.yscale, np.r_[points[:, 1], comparison.target.value])
        axes.xaxis.set_major_formatter(lambda cost, _: compact(cost))
        axes.autoscale()
        axes.set_title(clipped(comparison.label), wrap=True)
        axes.set_xlabel("environment steps" if axis == "steps" else axis)
        if not one_legend:
            below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.25), "fontsize": 6}
            canvas.legend(axes, _entries(comparison.drawn, pens), 0, **below)
    for axes in panels[:, 0]:
        axes.set_ylabel("validation return")
    if one_legend:
        _legend_below(figure, _entries((g for c in shown for g in c.drawn), pens, options), options)
    caption = (
        "The IQM of validation returns over n seeds, its 95% bootstrap band, and single seeds in "
        "thin lines. A dot ends each curve, and a dotted line holds the score at step 0 until the "
        "first validation. The grey line is the target."
    )
    return Picture(f"curves_{axis}", f"Learning against {axis}", caption, figure)


def _draw_curve(axes: Any, group: Group, axis: str, pen: Pen, thin: int) -> np.ndarray:
    """With `thin` single seeds. Returns every point of all seeds, for the axes to hold."""
    ranked = sorted(group.validated, key=lambda run: run.score or 0)
    seeds = [np.column_stack(run.curve(axis)) for run in ranked]
    if len(seeds) > 1:  # from the worst to the best, at even steps
        picks = np.unique(np.linspace(0, len(seeds) - 1, thin).round().astype(int))
        lines = [seeds[pick][:: len(seeds[pick]) // 200 + 1] for pick in picks]
        axes.add_collection(LineCollection(lines, colors=pen.colour, linewidths=0.3, alpha=0.25))
    x, estimate = group.curves[axis]
    if first := int(x[0] == 0 and len(x) > 1):
        seeds.append(np.array([(0, run.untrained) for run in ranked]))
        axes.step(x[:2], estimate.value[:2], ":", where="post", color=pen.colour, linewidth=0.9)
    x, (middle, low, high) = x[first:], (part[first:] for part in estimate)
    axes.fill_between(x, low, high, color=pen.colour, alpha=0.18, linewidth=0)
    end = {"marker": "o", "markersize": 3, "markevery": [-1], "zorder": 3}
    axes.plot(x, middle, color=pen.colour, linestyle=pen.dashes, lw=1.3, label=group.label, **end)
    if len(x) == 1:  # a band needs two points
        axes.vlines(x, low, high, color=pen.colour, alpha=0.4)
    return np.concatenate(seeds)


def _entries(
    groups: Iterable[Group], pens: dict[str, Pen], options: Options | None = None
) -> list[tuple[str, Pen]]:
    """A legend's, with the seeds of each label. With `options`, in the user's order or by name."""
    if options:
        groups = sorted(groups, key=lambda group: (options.rank(group.names), group.label))
    seeds = defaultdict(list)
    for group in groups:
        seeds[group.label].append(len(group.scored))
    return [(_with_seeds(label, *counts), pens[label]) for label, counts in seeds.items()]


def _with_seeds(label: str, *counts: int) -> str:
    return f"{clipped(label)}, n={'–'.join(map(str, sorted({min(counts), max(counts)})))}"


def _legend_below(figure: StyledFigure, entries: list[tuple[str, Pen]], options: Options) -> None:
    rows = canvas.legend(figure, entries, figure.get_figwidth(), loc="outside lower center")
    if not options.size:
        figure.set_figheight(figure.get_figheight() + 0.16 * rows)


def _scores(shown: list[Comparison], pens: dict[str, Pen], options: Options) -> Picture:
    heights = [0.65 + 0.17 * len(comparison.drawn) for comparison in shown]
    layout = {"sharex": "row", "sharey": "row", "height_ratios": [len(c.drawn) + 1 for c in shown]}
    figure, panels = canvas.grid(len(shown), 3, float(np.mean(heights)), options.size, **layout)
    for row, comparison in zip(panels, shown, strict=True):
        groups, returns = comparison.drawn, []
        for axes, moment in zip(row, MOMENTS, strict=True):
            scores, title = (
                [group.scores for group in groups],
                f"{clipped(comparison.label)}: final",
            )
            if moment in AXES:
                cost = matched.common_cost(comparison, moment, options)
                scores = [matched.read(group, moment, cost).returns for group in groups]
                title = f"at {compact(cost)} {moment}"
            for place, (group, own) in enumerate(zip(groups, scores, strict=True)):
                _draw_seeds(axes, place, own, pens[group.label])
            axes.set_title(title)
            returns += scores
        canvas.scale(row[0], "x", options.yscale, np.concatenate(returns))
        _name_rows(row, [_with_seeds(group.label, len(group.scored)) for group in groups])
    for axes, moment in zip(panels[-1], MOMENTS, strict=True):
        axes.set_xlabel("validation return" if moment in AXES else "test return")
    caption = (
        "The IQM over seeds with its 95% bootstrap interval, and each seed as a dot: in the final "
        "test, and in the last validation by the same steps and by the same seconds."
    )
    return Picture("scores", "Final and matched scores", caption, figure)


def _draw_seeds(axes: Any, place: int, returns: np.ndarray, pen: Pen) -> None:
    if np.isnan(returns).any():
        style = {"ha": "center", "va": "center", "color": "0.5", "fontsize": 6.5}
        axes.text(0.5, place, "not yet validated", transform=axes.get_yaxis_transform(), **style)
        return
    _draw_interval(axes, place, statistics.iqm_interval(returns), pen)
    spread = np.linspace(-0.2, 0.2, len(returns) + 2)[1:-1]
    axes.plot(returns, place + spread, ".", color=pen.colour, markersize=2.5)


def _draw_interval(axes: Any, place: int, estimate: Iterable[float], pen: Pen) -> None:
    middle, low, high = estimate
    top, bottom = place - 0.33, place + 0.33
    if np.isfinite(low):
        axes.fill([low, high, high, low], [top, top, bottom, bottom], pen.colour, alpha=0.35, lw=0)
    axes.plot([middle, middle], [top, bottom], color=pen.colour, solid_capstyle="butt")


def _name_rows(panels: Any, names: list[str]) -> None:
    """Of panels that share their y axis."""
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    for axes in panels:
        axes.grid(axis="y", visible=False)
        axes.tick_params(axis="y", length=0)


def _aggregates(suite: Suite, pens: dict[str, Pen], options: Options) -> Picture:
    height = 0.5 + 0.16 * max(len(suite.labels), 4)
    figure, panels = canvas.grid(len(MOMENTS), 4, height, options.size, sharey="row")
    for row, moment in zip(panels, MOMENTS, strict=True):
        for place, label in enumerate(suite.labels):
            for axes, *estimate in zip(row, *suite.aggregates[moment, label], strict=True):
                _draw_interval(axes, place, estimate, pens[label])
        _name_rows(row, [_with_seeds(label, suite.seeds(label)) for label in suite.labels])
        row[0].set_ylabel("\n".join(suite.title(moment).rsplit(" ", 1)))
        for axes in row:
            canvas.scale(axes, "x")
    for axes, name in zip(panels[0], statistics.AGGREGATES, strict=True):
        axes.set_title(name)
    figure.supxlabel("normalised score", fontsize="medium")
    caption = (
        f"Over {len(suite.tasks)} environments, with 95% stratified bootstrap intervals. The table "
        "of normalisation says which returns count as 0 and as 1. At a matched cost, a run that "
        "had no validation yet counts as 0."
    )
    return Picture("aggregates", "Aggregate scores", caption, figure)


def _profiles(suite: Suite, pens: dict[str, Pen], options: Options) -> Picture:
    figure, [row] = canvas.grid(1, len(MOMENTS), 2.15, options.size, sharey=True)
    for axes, moment in zip(row, MOMENTS, strict=True):
        for label in suite.labels:
            x, (share, low, high) = suite.thresholds, suite.profiles[moment, label]
            colour, dashes = pens[label]
            axes.fill_between(x, low, high, step="post", color=colour, alpha=0.13, linewidth=0)
            axes.step(x, share, where="post", color=colour, ls=dashes, lw=1.2, label=label)
        axes.axvline(1, **GUIDE)
        axes.margins(x=0)
        canvas.scale(axes, "x")
        axes.set(title=suite.title(moment), xlabel="normalised score τ", ylim=(-0.03, 1.03))
    row[0].set_ylabel("share of runs above τ")
    _legend_below(
        figure, [(_with_seeds(k, suite.seeds(k)), pens[k]) for k in suite.labels], options
    )
    caption = (
        "The share of runs whose normalised score is above τ, as a mean over environments, with "
        "95% stratified bootstrap bands. Higher is better."
    )
    return Picture("profiles", "Performance profiles", caption, figure)
