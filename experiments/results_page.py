"""Write docs/results.md from the tables in experiments/results/."""

import itertools
import math
import statistics
from collections.abc import Iterable
from pathlib import Path

import jinja2

from experiments import tables
from experiments.targets import CAR, SECTIONS, Target
from rlbench.loggers.progress import count, duration

HERE = Path(__file__).parent
PUBLISHED_EVALUATIONS = {"xor": "4,755", "doublepole": "3,600"}
CPU_MARKS = {"znver3 AVX2": " †", "skylake-avx512 AVX-512": " ‡"}


def markdown(header: str, rows: Iterable[Iterable[object]]) -> str:
    names = header.split(", ")
    lines = [names, ["---"] * len(names), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def number(value: float | str) -> str:
    value = float(value)
    return count(value) if abs(value) >= 10_000 else f"{value:,.{1 if abs(value) >= 5 else 3}f}"


def score_row(target: Target) -> list[str]:
    runs = [row for row in tables.read("scores") if row["settings"] == target.settings]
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
        f"{duration(seconds)} on {workers}" + CPU_MARKS.get(cpu, ""),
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


def walker_passed() -> str:
    runs = [row for row in tables.read("scores") if row["settings"] == "algo=openes env=walker"]
    steps = sorted(float(run["steps_to_pass"] or "inf") for run in runs)
    alone = [float(run["seconds_to_pass"] or "inf") for run in runs if run["workers"] == "1"]
    seconds = statistics.median(alone)
    return (
        f"{count(steps[0])} to {count(steps[-1])} steps, and a median of {duration(seconds)} on "
        "one worker; the aim was 20 s on two"
    )


def pbt_rows() -> Iterable[list[str]]:
    for env, group in itertools.groupby(tables.read("pbt"), lambda row: row["env"]):
        runs, cells = list(group), [f"`{env}`"]
        for name in ("pbt", "control"):
            scores = [float(run[name]) for run in runs]
            cells += [f"**{number(statistics.median(scores))}**", ", ".join(map(number, scores))]
        yield [*cells, number(runs[0]["steps"])]


def neat_rows() -> Iterable[list[str]]:
    table = tables.read("neat_evaluations")
    for (env, shared), group in itertools.groupby(table, lambda row: (row["env"], row["shared"])):
        runs = list(group)
        solved = [int(row["evaluations"]) for row in runs if row["solved"] == "True"]
        error = statistics.stdev(solved) / math.sqrt(len(solved))
        yield [
            f"`{env}`",
            shared.lower(),
            f"{len(solved)} of {len(runs)}",
            f"{statistics.mean(solved):,.0f} ± {error:,.0f}",
            PUBLISHED_EVALUATIONS[env],
        ]


def gradient_speed_rows() -> Iterable[list[str]]:
    for row in tables.read("gradient_speed"):
        cells = [row["match"], number(row["native"]), number(row["gymnasium"])]
        for peer in ("sb3", "sbx"):
            ratios = [
                float(row[own]) / float(row[peer] or "nan") for own in ("native", "gymnasium")
            ]
            text = "{} (**{:.1f}x**, {:.1f}x)"
            cells.append(text.format(number(row[peer]), *ratios) if row[peer] else "")
        ratio = float(row["native"]) / float(row["rl_tools"] or "nan")
        yield [*cells, f"{number(row['rl_tools'])} (**{ratio:.1f}x**)" if row["rl_tools"] else ""]


def render() -> str:
    def rows(name: str, *columns: str) -> list[list[str]]:
        return [
            [row[columns[0]], *(number(row[c]) for c in columns[1:])] for row in tables.read(name)
        ]

    header = "Settings, Median, Seeds from 0, Steps, Time on workers, Target, Note"
    speed = [
        [
            row["comparison"],
            number(row["ours"]),
            number(row["peer"]),
            row["unit"],
            f"**{row['ratio']}x**",
        ]
        for row in tables.read("speed")
    ]
    template = jinja2.Template((HERE / "results_page.md").read_text(), keep_trailing_newline=True)
    return template.render(
        scores={name: markdown(header, map(score_row, part)) for name, part in SECTIONS.items()},
        carracing=markdown(
            "Seed, Test, Validation first passed 900, Training, Workers", carracing_rows()
        ),
        walker_passed=walker_passed(),
        pbt=markdown("Task, With PBT, Seeds from 0, Without, Seeds from 0, Steps", pbt_rows()),
        neat=markdown(
            "Task, `share_splits`, Solved, Evaluations ± standard error, Stanley and Miikkulainen",
            neat_rows(),
        ),
        baselines=markdown("Baseline, Return", rows("comm_baselines", "baseline", "return_mean")),
        fidelity=markdown(
            "Track, Largest distance, Largest gap in return, Mean pixel difference of 255",
            rows("carracing_fidelity", "seed", "distance", "return", "pixels"),
        ),
        speed=markdown("Ours / peer, Ours, Peer, Unit, Ratio", speed),
        gradient_speed=markdown(
            "Settings, Ours, Ours on Gymnasium, Stable-Baselines3, SBX, rl-tools",
            gradient_speed_rows(),
        ),
        growth=markdown(
            "Ten times the, Time, Memory", (row.values() for row in tables.read("growth"))
        ),
        costs=markdown("What, Measured, Limit", (row.values() for row in tables.read("costs"))),
        kills=(tables.read("kills") or [{}])[0],
    )


if __name__ == "__main__":
    (HERE.parent / "docs" / "results.md").write_text(render())
