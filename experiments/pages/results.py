"""Write docs/results.md from the tables in experiments/results/."""

import math
import statistics
from collections.abc import Iterable

from experiments import tables
from experiments.pages import detail_sections, speed_tables, sweep_tables, untuned_tables
from experiments.pages.markup import DOCS, cpus, fill, markdown, number
from experiments.scores.targets import CAR, SECTIONS, TARGETS, Target
from experiments.tables import Row
from rlbench.loggers.progress import count, duration

PUBLISHED_EVALUATIONS = {"xor": "4,755", "doublepole": "3,600"}


def score_rows(targets: list[Target]) -> Iterable[list[str]]:
    """Yield the cells on each command that has been measured."""
    for target in filter(runs_of, targets):
        runs = runs_of(target)
        scores = [float(run[target.measure]) for run in runs]
        timed = comparably_timed(runs)
        seconds = statistics.median(float(run["seconds"]) for run in timed)
        cores = "1 core" if timed[0]["workers"] == "1" else f"{timed[0]['workers']} cores"
        yield [
            f"`{target.settings}`" + " †" * target.retuned,
            f"**{number(statistics.median(scores))}**",
            ", ".join(map(number, scores)),
            count(statistics.median(float(run["steps"]) for run in runs)),
            duration(seconds),
            f"{cores} of {cpus(timed)}",
            target.note,
        ]


def runs_of(target: Target) -> list[Row]:
    """Return the stored runs of a command by seed, each with its figures as a team."""
    teams = tables.grouped("teams", "settings", "seed")
    runs = [row for row in tables.read("scores") if row["settings"] == target.settings]
    runs = [row | teams.get((target.settings, row["seed"]), [{}])[0] for row in runs]
    return sorted(runs, key=lambda run: int(run["seed"]))


def comparably_timed(runs: list[Row]) -> list[Row]:
    """Return the runs that had the most workers, and the CPU of the first of those."""
    first = max(runs, key=lambda run: int(run["workers"]))
    return [run for run in runs if (run["workers"], run["cpu"]) == (first["workers"], first["cpu"])]


def carracing_rows() -> Iterable[list[str]]:
    for row in tables.read("scores"):
        if row["settings"] == CAR:
            passed = row["steps_to_pass"]
            yield [
                row["seed"],
                f"{number(row['return_mean'])} ± {number(row['return_std'])}",
                count(float(passed)) if passed else "never",
                duration(float(row["seconds"])),
            ]


def losses_rows() -> Iterable[list[str]]:
    for row in tables.read("carracing_losses"):
        mean = row["return_mean"] and number(row["return_mean"])
        yield [row["outcome"], f"{float(row['share']):.1%}", mean, number(row["points_lost"])]


def walker_passed() -> str:
    runs = [row for row in tables.read("scores") if row["settings"] == "algo=openes env=walker"]
    steps = sorted(float(run["steps_to_pass"] or "inf") for run in runs)
    median = statistics.median(steps)
    return f"{count(steps[0])} to {count(steps[-1])} steps, with a median of {count(median)}"


def team_rows() -> Iterable[list[str]]:
    stored = tables.grouped("teams", "settings")
    for settings in (target.settings for target in TARGETS if (target.settings,) in stored):
        runs = stored[settings,]
        cells = [
            ", ".join(number(run[column]) for run in runs if run[column])
            for column in ("success_rate", "muted", "shuffled", "cars_passed")
        ]
        yield [f"`{settings}`", *cells]


def pbt_rows() -> Iterable[list[str]]:
    for label, column in (("PBT", "pbt"), ("The control", "control")):
        scores = [float(run[column]) for run in tables.read("pbt")]
        yield [label, f"**{number(statistics.mean(scores))}**", ", ".join(map(number, scores))]


def archive_rows() -> Iterable[list[str]]:
    for row in tables.read("mapelites"):
        cells = [row["archive"], f"{float(row['coverage']):.1%}", f"{float(row['qd_score']):,.0f}"]
        if row["seconds"]:
            met = duration(float(row["seconds_to_marks"])) if row["seconds_to_marks"] else "never"
            yield [*cells, met, duration(float(row["seconds"]))]
        else:
            yield [*cells, "", ""]


def neat_rows() -> Iterable[list[str]]:
    for (env, shared), runs in tables.grouped("neat_evaluations", "env", "shared").items():
        solved = [int(row["evaluations"]) for row in runs if row["solved"] == "True"]
        error = statistics.stdev(solved) / math.sqrt(len(solved))
        yield [
            f"`{env}`",
            shared.lower(),
            f"{len(solved)} of {len(runs)}",
            f"{statistics.mean(solved):,.0f} ± {error:,.0f}",
            PUBLISHED_EVALUATIONS.get(env, ""),
        ]


def mujoco_step_rows() -> Iterable[list[str]]:
    for row in tables.read("mujoco_steps"):
        errors = f"{float(row['median']):.0e}", f"{float(row['under_0.01']):.2%}"
        worst = f"{float(row['worst']):.1g}"
        yield [row["env"], row["player"], f"{int(row['steps']):,}", *errors, worst]


def mujoco_return_rows() -> Iterable[list[str]]:
    for row in tables.read("mujoco_returns"):
        cells = [row["env"], row["player"]]
        for statistic in ("", "_median"):
            ours, theirs = (float(row[side + statistic]) for side in ("native", "gymnasium"))
            cells += [number(ours), number(theirs), f"{abs(ours / theirs - 1):.1%}"]
        yield cells


def render() -> str:
    """Return the page."""

    def rows(name: str, *columns: str) -> list[list[str]]:
        return [
            [row[columns[0]], *(number(row[c]) for c in columns[1:])] for row in tables.read(name)
        ]

    header = "Settings, Median, Seeds from 0, Steps, Time, On, Note"
    return fill(
        "results.md",
        scores={name: markdown(header, score_rows(part)) for name, part in SECTIONS.items()},
        carracing=markdown(
            "Seed, Test, Steps until validation passed 900, Training", carracing_rows()
        ),
        losses=markdown("The car, Tracks, Return, Points lost of the mean", losses_rows()),
        walker_passed=walker_passed(),
        teams=markdown("Settings, Success, Muted, Shuffled, Cars passed", team_rows()),
        pbt=markdown("Population, Mean, Seeds from 0", pbt_rows()),
        archives=markdown("Archive, Coverage, QD score, Met both marks, Whole run", archive_rows()),
        neat=markdown(
            "Task, `share_splits`, Solved, Evaluations ± standard error, Stanley and Miikkulainen",
            neat_rows(),
        ),
        baselines=markdown("Baseline, Return", rows("comm_baselines", "baseline", "return_mean")),
        fidelity=markdown(
            "Track, Largest distance, Largest gap in return, Mean pixel difference of 255",
            rows("carracing_fidelity", "seed", "distance", "return", "pixels"),
        ),
        **untuned_tables.render(),
        **sweep_tables.render(),
        **detail_sections.render(),
        mujoco_steps=markdown(
            "Task, Player, Steps, Median error, Under 0.01, Worst", mujoco_step_rows()
        ),
        mujoco_returns=markdown(
            "Task, Player, Our mean, Gymnasium's, Gap, Our median, Gymnasium's, Gap",
            mujoco_return_rows(),
        ),
        **speed_tables.render(),
        growth=markdown(
            "Ten times the, Time, Memory", (row.values() for row in tables.read("growth"))
        ),
        costs=markdown(
            "What, Measured", ([row["what"], row["measured"]] for row in tables.read("costs"))
        ),
        kills=(tables.read("kills") or [{}])[0],
    )


if __name__ == "__main__":
    (DOCS / "results.md").write_text(render())
