"""Write docs/results.md from the tables in experiments/results/."""

import math
import statistics
from collections.abc import Iterable

from experiments import speed_tables, tables
from experiments.markup import DOCS, fill, markdown, number, on_cpus
from experiments.targets import CAR, SECTIONS, TARGETS, Target
from rlbench.loggers.progress import count, duration

PUBLISHED_EVALUATIONS = {"xor": "4,755", "doublepole": "3,600"}


def score_row(target: Target) -> list[str]:
    teams = tables.grouped("teams", "settings", "seed")
    runs = [
        row | teams.get((target.settings, row["seed"]), [{}])[0]
        for row in tables.read("scores")
        if row["settings"] == target.settings
    ]
    bound = "" if target.least is None else f"≥ {target.least:g}"
    bound = bound if target.most is None else f"≤ {target.most:g}"
    bound += f", each ≥ {target.each:g}" if target.each else ""
    wanted = bound + (f" in {duration(target.seconds)}" if target.seconds else "")
    if not runs:
        return [f"`{target.settings}`", "not measured", "", "", "", wanted, target.note]

    def median(column: str) -> float:
        return statistics.median(float(run[column]) for run in runs)

    runs.sort(key=lambda run: int(run["seed"]))
    workers = max(run["workers"] for run in runs)
    cpu = next(run["cpu"] for run in runs if run["workers"] == workers)
    timed = [run for run in runs if (run["workers"], run["cpu"]) == (workers, cpu)]
    seconds = statistics.median(float(run["seconds"]) for run in timed)
    allowed = (target.seconds or math.inf) * (2 if cpu.endswith("AVX2") else 1)
    score, scores = median(target.measure), [float(run[target.measure]) for run in runs]
    met = score >= (target.least or -math.inf)
    met &= target.floor <= min(scores) and max(scores) <= (target.most or math.inf)
    missed = ["score"] * (not met) + ["time"] * (seconds > allowed)
    short = f" ({len(runs)} of {target.seeds} seeds)" if wanted and len(runs) < target.seeds else ""
    return [
        f"`{target.settings}`",
        f"**{number(score)}**",
        ", ".join(number(run[target.measure]) for run in runs),
        count(median("steps")),
        on_cpus(f"{duration(seconds)} on {workers}", timed),
        wanted + (f": **{' and '.join(missed)} missed**" if missed else "") + short,
        target.note,
    ]


def carracing_rows() -> Iterable[list[str]]:
    for row in tables.read("scores"):
        if row["settings"] == CAR:
            passed = row["seconds_to_pass"]
            yield [
                row["seed"],
                f"{number(row['return_mean'])} ± {number(row['return_std'])}",
                duration(float(passed)) if passed else "never",
                duration(float(row["seconds"])),
                row["workers"],
            ]


def losses_rows() -> Iterable[list[str]]:
    for row in tables.read("carracing_losses"):
        mean = row["return_mean"] and number(row["return_mean"])
        yield [row["outcome"], f"{float(row['share']):.1%}", mean, number(row["points_lost"])]


def doom_rows() -> Iterable[list[str]]:
    for row in tables.read("doom"):
        test = f"{number(row['return_mean'])} ± {number(row['return_std'])}"
        yield [row["temperature"], row["dream"] and number(row["dream"]), test]


def walker_passed() -> str:
    runs = [row for row in tables.read("scores") if row["settings"] == "algo=openes env=walker"]
    steps = sorted(float(run["steps_to_pass"] or "inf") for run in runs)
    alone = [float(run["seconds_to_pass"] or "inf") for run in runs if run["workers"] == "1"]
    seconds = statistics.median(alone)
    return (
        f"{count(steps[0])} to {count(steps[-1])} steps, and a median of {duration(seconds)} on "
        "one worker; the aim was 20 s on two"
    )


def team_rows() -> Iterable[list[str]]:
    stored = tables.grouped("teams", "settings")
    for settings in (target.settings for target in TARGETS if (target.settings,) in stored):
        runs = stored[settings,]
        cells = [
            ", ".join(number(run[column]) for run in runs if run[column])
            for column in ("success_rate", "muted", "shuffled", "cars_passed")
        ]
        yield [f"`{settings}`", *cells]


def pbt_rows() -> Iterable[list[object]]:
    for (algo, env), runs in tables.grouped("pbt", "algo", "env").items():
        cells = [f"`algo={algo} env={env}`", runs[0]["members"], number(runs[0]["pbt_steps"])]
        for name in ("pbt", "control"):
            scores = [float(run[name]) for run in runs]
            cells += [f"**{number(statistics.mean(scores))}**", ", ".join(map(number, scores))]
        ahead = sum(float(run["pbt"]) > float(run["control"]) for run in runs)
        yield [*cells, f"{ahead} of {len(runs)}"]


def archive_rows() -> Iterable[list[str]]:
    for row in tables.read("mapelites"):
        met, seconds = (row[n] and duration(float(row[n])) for n in ("seconds_to_marks", "seconds"))
        quality = f"{float(row['coverage']):.1%}", f"{float(row['qd_score']):,.0f}"
        yield [row["archive"], *quality, met or (seconds and "never"), seconds]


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


def render() -> str:
    def rows(name: str, *columns: str) -> list[list[str]]:
        return [
            [row[columns[0]], *(number(row[c]) for c in columns[1:])] for row in tables.read(name)
        ]

    header = "Settings, Median, Seeds from 0, Steps, Time on workers, Target, Note"
    return fill(
        "results_page.md",
        scores={name: markdown(header, map(score_row, part)) for name, part in SECTIONS.items()},
        carracing=markdown(
            "Seed, Test, Validation first passed 900, Training, Workers", carracing_rows()
        ),
        losses=markdown("The car, Tracks, Return, Points lost of the mean", losses_rows()),
        doom=markdown("Temperature, In the dream, Test", doom_rows()),
        walker_passed=walker_passed(),
        teams=markdown("Settings, Success, Muted, Shuffled, Cars passed", team_rows()),
        pbt=markdown(
            "Settings, Members, Steps, With PBT, Seeds from 0, Control, Seeds from 0, PBT ahead",
            pbt_rows(),
        ),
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
        **speed_tables.render(),
        growth=markdown(
            "Ten times the, Time, Memory", (row.values() for row in tables.read("growth"))
        ),
        costs=markdown("What, Measured, Limit", (row.values() for row in tables.read("costs"))),
        kills=(tables.read("kills") or [{}])[0],
    )


if __name__ == "__main__":
    (DOCS / "results.md").write_text(render())
