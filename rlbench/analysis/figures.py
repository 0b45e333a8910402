"""The report's figures."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from rlbench.analysis import canvas, matched, statistics
from rlbench.analysis.canvas import LegendEntry, StyledFigure, clipped
from rlbench.analysis.comparison import Comparison
from rlbench.analysis.groups import Group
from rlbench.analysis.numbers import compact
from rlbench.analysis.options import Options
from rlbench.analysis.pens import PALETTE, Pen
from rlbench.analysis.runs import AXES
from rlbench.analysis.suite import MOMENTS, Suite

MAX_PANELS = 18
MAX_SEEDS_DRAWN = 10
MANY_PANELS = 6  # with more, only the best and the worst seed are drawn
MAX_POINTS = 200  # on the curve of a single seed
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
    """Draw the figures, in the order of the page."""
    shown = [comparison for comparison in comparisons if comparison.drawn][:MAX_PANELS]
    pictures = []
    with canvas.styled():
        if suite:
            pictures += [_aggregates(suite, pens, options), _profiles(suite, pens, options)]
        if shown:
            pictures += [_curves(shown, axis, pens, options) for axis in AXES]
            pictures.append(_scores(shown, pens, options))
        for picture in pictures:
            picture.figure.settle_texts()
    return pictures


def _curves(shown: list[Comparison], axis: str, pens: dict[str, Pen], options: Options) -> Picture:
    groups = [group for comparison in shown for group in comparison.drawn]
    has_one_legend = len({group.label for group in groups}) <= len(PALETTE)
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    height = 2.15 if has_one_legend else 3.4
    figure, panels = canvas.grid(math.ceil(len(shown) / columns), columns, height, options.size)
    for spare in panels.flat[len(shown) :]:
        spare.remove()
    seeds_drawn = 2 if len(shown) > MANY_PANELS else MAX_SEEDS_DRAWN
    xscale = _scale_of_costs(shown, axis) if options.xscale == "auto" else options.xscale

    for axes, comparison in zip(panels.flat, shown, strict=False):
        points = np.zeros((0, 2))
        for group in filter(lambda group: group.validated, comparison.drawn):
            _draw_common_curve(axes, group, axis, pens[group.label])
            seeds = _draw_single_curves(axes, group, axis, pens[group.label], seeds_drawn)
            points = np.concatenate([points, seeds])
        levels = [comparison.target.value]
        for group in _baselines(comparison.drawn):
            levels.append(group.estimate.value)
            axes.axhline(levels[-1], label=group.label, **_baseline_style(pens[group.label]))
        axes.axhline(comparison.target.value, **GUIDE)
        axes.update_datalim(points)
        canvas.scale(axes, "x", xscale, points[:, 0])
        canvas.scale(axes, "y", options.yscale, np.r_[points[:, 1], levels])
        axes.xaxis.set_major_formatter(lambda cost, _: compact(cost))
        axes.autoscale()
        canvas.set_title(axes, clipped(comparison.label))
        axes.set_xlabel("environment steps" if axis == "steps" else axis)
        if not has_one_legend:
            entries = _entries(comparison.drawn, pens)
            below = (0.5, -0.25)
            canvas.legend(axes, entries, 0, loc="upper center", bbox_to_anchor=below, fontsize=6)
    for axes in panels[:, 0]:
        axes.set_ylabel("validation return")
    if has_one_legend:
        groups.sort(key=lambda group: (options.rank(group.names), group.label))
        _legend_below(figure, _entries(groups, pens), options)
    caption = (
        "The IQM of validation returns over n seeds, its 95% bootstrap band, and single seeds in "
        "thin lines. A dot ends each curve, and a dotted line holds the score at step 0 until the "
        "first validation. The grey line is the target."
    )
    if _baselines(groups):
        caption += " A scripted policy is a level line at its test return."
    if any(group.failed for group in groups):
        caption += " From where it failed, a run counts as the worst."
    return Picture(f"curves_{axis}", f"Learning against {axis}", caption, figure)


def _baselines(groups: Iterable[Group]) -> list[Group]:
    return [group for group in groups if group.is_baseline]


def _baseline_style(pen: Pen) -> dict[str, Any]:
    return {"color": pen.colour, "linestyle": pen.dashes, "linewidth": 1.0}


def _scale_of_costs(shown: list[Comparison], axis: str) -> str:
    for comparison in shown:
        ends = [
            group.cost(axis) for group in comparison.drawn if group.finished and group.validated
        ]
        if ends and max(ends) > LOG_RATIO * min(ends):
            return "log"
    return "linear"


def _draw_common_curve(axes: Axes, group: Group, axis: str, pen: Pen) -> None:
    costs, estimate = group.curves[axis]
    middle, low, high = estimate
    if costs[0] == 0 and len(costs) > 1:
        axes.step(costs[:2], middle[:2], ":", where="post", color=pen.colour, linewidth=0.9)
        costs, middle, low, high = (values[1:] for values in (costs, middle, low, high))
    axes.fill_between(costs, low, high, color=pen.colour, alpha=0.18, linewidth=0)
    axes.plot(
        costs,
        middle,
        color=pen.colour,
        linestyle=pen.dashes,
        linewidth=1.3,
        label=group.label,
        marker="o",
        markersize=3,
        markevery=[-1],
        zorder=3,
    )
    if len(costs) == 1:  # a band needs two points
        axes.vlines(costs, low, high, color=pen.colour, alpha=0.4)


def _draw_single_curves(axes: Axes, group: Group, axis: str, pen: Pen, count: int) -> np.ndarray:
    """Draw some seeds, evenly from the worst to the best, and return the points of all seeds."""
    ranked = sorted(group.validated, key=lambda run: run.rank)
    curves = [np.column_stack(group.curve(run, axis)) for run in ranked]
    if len(curves) > 1:
        picks = np.unique(np.linspace(0, len(curves) - 1, count).round().astype(int))
        lines = [curves[pick][:: len(curves[pick]) // MAX_POINTS + 1] for pick in picks]
        axes.add_collection(LineCollection(lines, colors=pen.colour, linewidths=0.3, alpha=0.25))
    starts = np.array([(0, group.untrained(run)) for run in ranked])
    return np.concatenate(curves if np.isnan(starts).any() else [*curves, starts])


def _entries(groups: Iterable[Group], pens: dict[str, Pen]) -> list[LegendEntry]:
    """Return a legend's entry for each label among the groups."""
    by_label = defaultdict(list)
    for group in groups:
        by_label[group.label].append(group)
    return [LegendEntry(_with_seeds(own), pens[label]) for label, own in by_label.items()]


def _with_seeds(groups: list[Group]) -> str:
    """Return the label of some groups, with how many seeds each has and how many have failed."""
    if groups[0].is_baseline and not any(group.failed for group in groups):
        return clipped(groups[0].label)
    fewest = min(len(group.counted) for group in groups)
    most = max(len(group.counted) for group in groups)
    text = f"{clipped(groups[0].label)}, n={fewest}"
    if most > fewest:
        text += f"–{most}"
    if failed := sum(len(group.failed) for group in groups):
        text += f", {failed} failed"
    return text


def _legend_below(figure: StyledFigure, entries: list[LegendEntry], options: Options) -> None:
    rows = canvas.legend(figure, entries, figure.get_figwidth(), loc="outside lower center")
    if not options.size:
        figure.set_figheight(figure.get_figheight() + 0.16 * rows)


def _scores(shown: list[Comparison], pens: dict[str, Pen], options: Options) -> Picture:
    lines = [len(comparison.drawn) for comparison in shown]
    figure, panels = canvas.grid(
        rows=len(shown),
        columns=len(MOMENTS),
        height=0.75 + 0.17 * float(np.mean(lines)),
        size=options.size,
        sharex="row",
        sharey="row",
        height_ratios=[count + 1 for count in lines],
    )
    for row, comparison in zip(panels, shown, strict=True):
        groups = comparison.drawn
        all_scores = []
        for axes, moment in zip(row, MOMENTS, strict=True):
            if moment in AXES:
                cost = matched.common_cost(comparison, moment, options)
                scores = [matched.read(group, moment, cost).returns for group in groups]
                axes.set_title(f"at {compact(cost)} {moment}")
            else:
                scores = [group.scores for group in groups]
                canvas.set_title(axes, f"{clipped(comparison.label)}: final")
            for place, group in enumerate(groups):
                _draw_seeds(axes, place, group, scores[place], pens[group.label])
            all_scores += scores
        canvas.scale(row[0], "x", options.yscale, np.concatenate(all_scores))
        name_rows(row, [_with_seeds([group]) for group in groups])
    for axes, moment in zip(panels[-1], MOMENTS, strict=True):
        axes.set_xlabel("validation return" if moment in AXES else "test return")
    caption = (
        "The IQM over seeds with its 95% bootstrap interval, and each seed as a dot: in the final "
        "test, and in the last validation by the same steps and by the same seconds."
    )
    if any(_baselines(comparison.drawn) for comparison in shown):
        caption += " A scripted policy is a line at its test return."
    if any(group.failed for comparison in shown for group in comparison.drawn):
        caption += " A cross is a run that failed."
    return Picture("scores", "Final and matched scores", caption, figure)


def _draw_seeds(axes: Axes, place: int, group: Group, returns: np.ndarray, pen: Pen) -> None:
    if np.isnan(returns).any():
        axes.text(
            0.5,
            place,
            "not yet validated",
            transform=axes.get_yaxis_transform(),
            horizontalalignment="center",
            verticalalignment="center",
            color="0.5",
            fontsize=6.5,
        )
        return
    draw_interval(axes, place, statistics.iqm_interval(returns), pen)
    if group.is_baseline:
        axes.axvline(group.estimate.value, **_baseline_style(pen))
    heights = place + np.linspace(-0.2, 0.2, len(returns) + 2)[1:-1]
    failed = np.array([run.failed for run in group.counted])
    for marker, size, seeds in ((".", 2.5, ~failed), ("x", 3, failed)):
        if seeds.any():
            axes.plot(returns[seeds], heights[seeds], marker, color=pen.colour, ms=size, mew=0.7)


def draw_interval(axes: Axes, place: int, estimate: Iterable[float], pen: Pen) -> None:
    """Draw an estimate as a tick, and its interval as a bar, in one row of a panel."""
    middle, low, high = estimate
    top = place - 0.33
    bottom = place + 0.33
    if np.isfinite(low):
        axes.fill([low, high, high, low], [top, top, bottom, bottom], pen.colour, alpha=0.35, lw=0)
    axes.plot([middle, middle], [top, bottom], color=pen.colour, solid_capstyle="butt")


def name_rows(panels: np.ndarray, names: list[str]) -> None:
    """Name the rows of panels that share their y axis."""
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    for axes in panels:
        axes.grid(axis="y", visible=False)
        axes.tick_params(axis="y", length=0)


def _suite_entries(suite: Suite, pens: dict[str, Pen]) -> list[LegendEntry]:
    return _entries((group for label in suite.labels for group in suite.groups(label)), pens)


def _aggregates(suite: Suite, pens: dict[str, Pen], options: Options) -> Picture:
    height = 0.5 + 0.16 * max(len(suite.labels), 4)
    columns = len(statistics.AGGREGATES)
    figure, panels = canvas.grid(len(MOMENTS), columns, height, options.size, sharey="row")
    for row, moment in zip(panels, MOMENTS, strict=True):
        for place, label in enumerate(suite.labels):
            for axes, *estimate in zip(row, *suite.aggregates[moment, label], strict=True):
                draw_interval(axes, place, estimate, pens[label])
                if _baselines(suite.groups(label)):
                    axes.axvline(estimate[0], **_baseline_style(pens[label]))
        name_rows(row, [entry.text for entry in _suite_entries(suite, pens)])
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
    x = suite.thresholds
    for axes, moment in zip(row, MOMENTS, strict=True):
        for label in suite.labels:
            share, low, high = suite.profiles[moment, label]
            colour, dashes = pens[label]
            axes.fill_between(x, low, high, step="post", color=colour, alpha=0.13, linewidth=0)
            axes.step(x, share, where="post", color=colour, ls=dashes, lw=1.2, label=label)
        axes.axvline(1, **GUIDE)
        axes.margins(x=0)
        canvas.scale(axes, "x")
        axes.set(title=suite.title(moment), xlabel="normalised score τ", ylim=(-0.03, 1.03))
    row[0].set_ylabel("share of runs above τ")
    _legend_below(figure, _suite_entries(suite, pens), options)
    caption = (
        "The share of runs whose normalised score is above τ, as a mean over environments, with "
        "95% stratified bootstrap bands. Higher is better."
    )
    return Picture("profiles", "Performance profiles", caption, figure)
