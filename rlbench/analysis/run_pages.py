"""A page for each run of a report, and one for each group with its seeds laid over each other."""

import itertools
import math
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from rlbench.analysis import sparklines, templates
from rlbench.analysis.findings import Findings
from rlbench.analysis.numbers import compact, show
from rlbench.analysis.panels import metrics_by_section
from rlbench.analysis.pens import PALETTE
from rlbench.analysis.playing import Film
from rlbench.analysis.run_tables import Censor
from rlbench.analysis.runs import LoadedRun
from rlbench.analysis.sparklines import Line
from rlbench.loggers import progress
from rlbench.loggers.publishing import publishable
from rlbench.usercode.arguments import untagged

FOLDER = "pages"
GREY = "#aaaaaa"
# On a run's page, the first of each pair is drawn over the second, since their gap is what matters.
BESIDE = {
    "eval/return_mean": "train/return_mean",
    "train/predicted_return": "train/realised_return",
}


class Seed(NamedTuple):
    """A run as its group's pages name it."""

    run: LoadedRun
    file: str  # below the report's folder
    colour: str

    @property
    def number(self) -> int:
        return int(self.run.config["seed"])

    @property
    def steps(self) -> str:
        return progress.count(self.run.costs["steps"])

    @property
    def score(self) -> str:
        return "" if self.run.score is None else show(self.run.score)

    @property
    def has_failed(self) -> bool:
        return self.run.failed or self.run.status in ("failed", "died")

    @property
    def notes(self) -> list[str]:
        """What sets it apart from a run that has finished in good health."""
        status = [] if self.run.status == "finished" else [self.run.status]
        return status + ["diagnosis"] * bool(self.run.diagnoses)


class Seeds(NamedTuple):
    """A group as its pages name it."""

    environment: str
    label: str
    file: str
    seeds: list[Seed]


class Panel(NamedTuple):
    """One metric's small plot."""

    name: str
    svg: Markup
    last: str = ""
    beside: str = ""  # another metric that it shows
    is_cited: bool = False  # by a diagnosis


def list_groups(findings: Findings) -> list[Seeds]:
    """Return the groups with the files of their pages, whose names stay as further runs come."""
    listed = []
    for comparison in findings.comparisons:
        for group in comparison.groups:
            seeds = [
                Seed(run, f"{_stem(run)}-seed{int(run.config['seed'])}.html", colour)
                for run, colour in zip(group.runs, itertools.cycle(PALETTE))
            ]
            file = f"{_stem(group.runs[0])}.html"
            listed.append(Seeds(comparison.label, group.label, file, seeds))
    return listed


def render_all(
    groups: list[Seeds], films: Sequence[Film], censor: Censor, reload: int
) -> Iterator[tuple[str, str]]:
    """Yield each page's file and text. Those that may yet change `reload` after so many seconds."""
    filmed = {film.run: film for film in films}
    for group in groups:
        yield group.file, _group_page(group, censor, reload)
        for place, seed in enumerate(group.seeds):
            page = templates.render(
                "run.html",
                group=group,
                neighbours=group.seeds[max(place - 1, 0) : place] + group.seeds[place + 1 :][:1],
                reload=0 if seed.run.status == "finished" else reload,
                **_of_run(seed, filmed.get(seed.run.path), censor),
            )
            yield seed.file, page


def _stem(run: LoadedRun) -> str:
    title = publishable(f"{run.config['env.name']} {run.algorithm}")
    words = re.findall(r"\w+", title[:60], flags=re.ASCII)
    return f"{FOLDER}/{'-'.join([*words, run.variant])}"


def _group_page(group: Seeds, censor: Censor, reload: int) -> str:
    runs = [seed.run for seed in group.seeds]
    steps = max(run.costs["steps"] for run in runs)

    def panel(name: str) -> Panel:
        having = [seed for seed in group.seeds if name in seed.run.traces]
        lines = [Line(seed.run.traces[name], seed.colour) for seed in having]
        return Panel(censor(name), sparklines.plot(lines, steps))

    sections = {title: map(panel, names) for title, names in metrics_by_section(runs).items()}
    return templates.render("group.html", group=group, sections=sections, reload=reload)


def _of_run(seed: Seed, film: Film | None, censor: Censor) -> dict[str, Any]:
    """Return what the template of a run's page shows of the run itself."""
    run = seed.run
    folder = censor(str(run.path))
    result = run.record["result"] or {}
    figures = {name: value for name, value in result.items() if name not in ("tasks", "unseen")}
    return {
        "seed": seed,
        "folder": folder,
        "quoted_folder": shlex.quote(folder),
        "progress": _progress(run),
        "error": censor(str(run.record.get("error") or "")),
        "warnings": [censor(warning) for warning in run.warnings],
        "sections": {
            title: [_run_panel(run, name, censor) for name in names]
            for title, names in metrics_by_section([run]).items()
        },
        "result": {censor(name): _figure(value) for name, value in figures.items()},
        "tasks": [censor(line) for line in progress.describe_tasks(result)],
        "film": film,
        "caption": film and censor(film.caption),
        "command": censor(str(run.record.get("command", ""))),
        "settings": [(censor(key), censor(_setting(value))) for key, value in run.config.items()],
    }


def _run_panel(run: LoadedRun, name: str, censor: Censor) -> Panel:
    trace = run.traces[name]
    lines = [Line(trace, PALETTE[0], banded=True)]
    beside = BESIDE.get(name, "")
    if beside in run.traces:
        lines.insert(0, Line(run.traces[beside], GREY))
    return Panel(
        name=censor(name),
        svg=sparklines.plot(lines, run.costs["steps"]),
        last=compact(trace.last) if 1e4 <= abs(trace.last) < 1e15 else _figure(trace.last),
        beside=beside if len(lines) > 1 else "",
        is_cited=any(name in diagnosis.metrics for diagnosis in run.diagnoses),
    )


def _progress(run: LoadedRun) -> str:
    """Return the rest of the sentence that begins with the run's status."""
    steps, seconds = progress.count(run.costs["steps"]), progress.duration(run.costs["seconds"])
    text = f" after {steps} steps in {seconds}."
    if returns := [value for value in run.validations.tolist() if math.isfinite(value)]:
        text += f" Best validation {show(max(returns))}."
    return text if run.score is None else f"{text} Final return {show(run.score)}."


def _figure(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value.is_integer() and abs(value) < 1e15 else show(value)
    return "n/a" if value is None else str(value)


def _setting(value: Any) -> str:
    """Return a value as the command line takes it."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(untagged(value))
