"""Test returns on seen and unseen tasks, and on each: their table, and their figure."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from rlbench.analysis import canvas, figures, statistics
from rlbench.analysis.canvas import LegendEntry, clipped
from rlbench.analysis.comparison import Comparison
from rlbench.analysis.groups import Group
from rlbench.analysis.options import Options
from rlbench.analysis.pens import Pen
from rlbench.analysis.runs import Tested
from rlbench.analysis.table import Interval, Table, Value
from rlbench.analysis.tables import LEAD, lead

NAME = "tasks"
TITLE = "Seen and unseen tasks"
MAX_PANELS = 4
MAX_ROWS = 20  # of a panel
LINE_INCHES = 0.085  # for each group in a row


class Returns(NamedTuple):
    """A group's returns on one task, or on all of one kind, with an entry for each seed."""

    after: np.ndarray
    before: np.ndarray  # NaN for a policy that does not adapt
    failures: bool


def returns_by_task(comparison: Comparison) -> dict[Tested, dict[str, Returns]]:
    """Return each group's returns by its label, for all seen tasks, all unseen, and then each.

    A run that failed, or met NaN on a task, counts there with the worst return.
    """
    groups = [group for group in comparison.scored if group.finished]
    groups = [group for group in groups if all(run.task_returns for run in group.finished)]
    own = [list(group.finished[0].task_returns) for group in groups]
    keys = list(dict.fromkeys(key for keys in own for key in keys))
    unseen_sets = {frozenset(key for key in keys if key.unseen) for keys in own} - {frozenset()}
    if len(unseen_sets) > 1:  # Means over different tasks must not be set side by side.
        keys.remove(Tested(unseen=True, task=None))

    found: dict[Tested, dict[str, Returns]] = {}
    for key in sorted(keys, key=lambda key: (key.task is not None, key.unseen)):
        played = [group for group, keys in zip(groups, own, strict=True) if key in keys]
        pairs = [_pairs(group, key) for group in played]
        worst = np.nanmin([comparison.worst, *np.concatenate(pairs)[:, 0]])
        found[key] = {
            group.label: Returns(np.fmax(after, worst), before, bool(np.isnan(after).any()))
            for group, (after, before) in zip(played, map(np.transpose, pairs), strict=True)
        }
    return found


def _pairs(group: Group, key: Tested) -> np.ndarray:
    """Return each counted run's return after and before adapting, which are NaN if it has none."""
    lacking = (math.nan, math.nan)
    pairs = [lacking if run.failed else run.task_returns.get(key, lacking) for run in group.counted]
    return np.array(pairs)


def make_table(comparisons: list[Comparison], censor: Callable[[str], str]) -> Table:
    """Return the table, which has no rows unless some runs had several tasks."""
    rows: list[list[Value]] = []
    for comparison in comparisons:
        for key, by_label in returns_by_task(comparison).items():
            for label, returns in by_label.items():
                [group] = (group for group in comparison.scored if group.label == label)
                before = returns.before[np.isfinite(returns.before)]
                row = [*lead(comparison, group), key.kind, censor(key.task or "all")]
                rows.append([*row, _iqm(returns.after, returns.failures), _iqm(before, False)])
    caption = (
        "The IQM of test returns over seeds, with its 95% bootstrap interval. Training played the "
        "seen tasks, and only the test played the unseen ones. A policy that adapts was also "
        "scored before it did."
    )
    header = [*LEAD, "kind", "task", "return", "before adapting"]
    return Table(NAME, TITLE, caption, header, rows)


def _iqm(returns: np.ndarray, failures: bool) -> Interval:
    value, low, high = map(float, statistics.iqm_interval(returns))
    return Interval(value, low, high, len(returns), failures)


def make_figures(
    comparisons: list[Comparison],
    pens: dict[str, Pen],
    options: Options,
    censor: Callable[[str], str],
) -> list[figures.Picture]:
    """Return the figure, if some runs had several tasks."""
    shown = [(each, found) for each in comparisons if (found := returns_by_task(each))][:MAX_PANELS]
    if not shown:
        return []
    lines = [min(len(found), MAX_ROWS) * (len(each.drawn) + 1) for each, found in shown]
    height = 0.9 + LINE_INCHES * float(np.mean(lines))
    size = options.size or (0.85 * canvas.WIDTH, height)
    with canvas.styled():
        figure, panels = canvas.grid(len(shown), 1, height, size, height_ratios=lines)
        for axes, (comparison, found) in zip(panels[:, 0], shown, strict=True):
            keys = list(found)[:MAX_ROWS]
            drawn = {group.label: pens[group.label] for group in comparison.drawn}
            for place, key in enumerate(keys):
                _draw_row(axes, place, found[key], drawn)
                if key.unseen:
                    axes.axhspan(place - 0.5, place + 0.5, color="0.94", linewidth=0, zorder=0)
            names = [f"{key.kind}: {clipped(censor(key.task or 'all'))}" for key in keys]
            figures.name_rows(np.array([axes]), names)
            canvas.set_title(axes, clipped(comparison.label))
            axes.set_xlabel("test return")
        labels = {label for _, found in shown for row in found.values() for label in row}
        drawn_labels = dict.fromkeys(group.label for each, _ in shown for group in each.drawn)
        entries = [LegendEntry(clipped(own), pens[own]) for own in drawn_labels if own in labels]
        if entries:
            canvas.legend(figure, entries, figure.get_figwidth(), loc="outside lower center")
        figure.settle_texts()
    caption = (
        "The IQM of test returns as a large dot, each seed as a small one, and their range as a "
        "line. A ring is the IQM before adapting. Only the test played the tasks on grey."
    )
    return [figures.Picture(NAME, TITLE, caption, figure)]


def _draw_row(axes: Axes, place: int, by_label: dict[str, Returns], pens: dict[str, Pen]) -> None:
    heights = place + np.linspace(-0.5, 0.5, len(pens) + 2)[1:-1]
    for height, (label, pen) in zip(heights, pens.items(), strict=True):
        if (returns := by_label.get(label)) is None:
            continue
        seeds = np.sort(returns.after)
        style = {"color": pen.colour, "linestyle": pen.dashes, "linewidth": 0.6}
        axes.plot(seeds, np.full(len(seeds), height), marker=".", markersize=3, **style)
        axes.plot(_iqm(seeds, False).value, height, "o", color=pen.colour, markersize=4)
        before = _iqm(returns.before[np.isfinite(returns.before)], False).value
        axes.plot(before, height, "o", color=pen.colour, markersize=4, fillstyle="none", mew=0.7)
