"""The pictures in a run folder."""

import contextlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from rlbench.algos.algorithm import Setup
from rlbench.algos.pbt.schedule import ancestors
from rlbench.algos.pbt.settings import PBTSettings, TruncationSettings
from rlbench.errors import InputError
from rlbench.media import video
from rlbench.media.genome_graph import draw_genome
from rlbench.policies.policy import PolicyData
from rlbench.system.atomic import replacing


class Subject(NamedTuple):
    """A finished run, as far as its pictures need it."""

    title: str
    setup: Setup
    pbt: PBTSettings
    policy: PolicyData
    rows: list[dict[str, Any]]


def draw(folder: Path, run: Subject, with_video: bool, say: Callable[[str], None]) -> None:
    """Draw a run's pictures. One that fails is reported, and never costs the run."""
    setup = run.setup
    form = setup.model.capabilities.form
    try:
        _save(folder / "curve.png", _curve(run.rows, run.title, setup.model.mode or "training"))
        if form == "genome":
            _save(folder / "champion.png", draw_genome(new_figure(7, 4.5), run.policy))
        if isinstance(run.pbt, TruncationSettings):
            _save(folder / "pbt.png", _lineage(run.rows, run.pbt))
        if form == "world_model":
            from rlbench.media import dream  # it needs torch, which takes seconds to import

            dream.draw(folder, setup, run.policy)
        if with_video:
            with contextlib.suppress(InputError):  # the environment draws no picture
                video.film(setup.env, run.policy, 0, folder / video.RUN_VIDEO)
    except Exception as error:
        say(f"Warning: a picture could not be drawn ({error!r}).")


def new_figure(width: float, height: float, layout: Any = "constrained") -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout=layout)


def _save(path: Path, figure: Any) -> None:
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=120)


def _curve(rows: list[dict[str, Any]], title: str, played: str) -> Any:
    from matplotlib.ticker import EngFormatter

    from rlbench.media.lettering import keep_as_text

    def series(*keys: str) -> list[list[float]]:
        present = [row for row in rows if all(row.get(key) is not None for key in keys)]
        return [[row[key] for row in present] for key in ("steps", *keys)]

    # Every run draws this, and a layout engine would draw it twice.
    figure = new_figure(6.4, 4, layout="none")
    axes = figure.add_axes((0.13, 0.12, 0.84, 0.8))
    spread = series("train/return_min", "train/return_max")
    axes.fill_between(*spread, alpha=0.15, linewidth=0, label=f"{played}, worst to best")
    axes.plot(*series("train/return_mean"), linewidth=1, label=f"{played}, mean")
    axes.plot(*series("eval/return_mean"), "o-", markersize=3, color="C1", label="validation")
    axes.set(xlabel="environment steps", ylabel="return")
    keep_as_text([axes.set_title(title)])
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return figure


def _lineage(rows: list[dict[str, Any]], pbt: TruncationSettings) -> Any:
    """Draw scores and tuned values by round. A line leads to each member from its parent."""
    from rlbench.media.lettering import keep_as_text

    figure = new_figure(6.4, 2.2 * (1 + len(pbt.ranges)))
    line = ancestors(rows)
    panels = figure.subplots(1 + len(pbt.ranges), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, ("score", *pbt.ranges), strict=True):
        for (before, now), ancestor in zip(itertools.pairwise(rows), line[1:], strict=True):
            copied = [before[f"pbt/{member}/copies"] for member in range(pbt.members)]
            parents = [member if source is None else source for member, source in enumerate(copied)]
            for member, parent in enumerate(parents):
                values = before[f"pbt/{parent}/{name}"], now[f"pbt/{member}/{name}"]
                style = (
                    {"color": "C1", "lw": 2, "zorder": 3}
                    if member == ancestor
                    else {"color": "0.65", "lw": 0.8}
                )
                dashes = "-" if parent == member else ":"
                axes.plot((before["iteration"], now["iteration"]), values, dashes, **style)
        logarithmic = name in pbt.ranges and pbt.ranges[name].step != "additive"
        axes.set(ylabel=name, yscale="log" if logarithmic else "linear")
        keep_as_text([axes.yaxis.label])
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_title("The best member's ancestors in orange; copies dotted", fontsize=10)
    panels[-1].set_xlabel("round")
    return figure
