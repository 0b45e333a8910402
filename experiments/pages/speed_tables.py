"""The speed tables of docs/results.md. A figure is the median over a script's runs."""

import statistics
from collections.abc import Iterable

from experiments import tables
from experiments.pages.markup import cpus, markdown, number

Runs = list[dict[str, str]]


def rate(runs: Runs, side: str) -> str:
    """Return one side's median rate."""
    return number(statistics.median(float(run[side]) for run in runs))


def ratio(runs: Runs, ours: str, peer: str) -> str:
    """Return the median ratio of two sides, with its range over the runs."""
    ratios = [float(run[ours]) / float(run[peer]) for run in runs]
    spread = f" ({min(ratios):.3g} to {max(ratios):.3g})" if len(runs) > 1 else ""
    return f"**{statistics.median(ratios):.3g}x**{spread}"


def how_many(runs: Runs) -> str:
    """Return the number of runs, with their hardware."""
    return f"{len(runs)} on {cpus(runs)}"


def peer_rows() -> Iterable[list[str]]:
    for (name,), runs in tables.grouped("speed", "comparison").items():
        rates = [rate(runs, side) for side in ("ours", "peer")]
        yield [name, *rates, runs[0]["unit"], ratio(runs, "ours", "peer"), how_many(runs)]


def physics_rows() -> Iterable[list[str]]:
    for (env, work), runs in tables.grouped("physics_speed", "env", "work").items():
        rates = [rate(runs, side) for side in ("ours", "envpool")]
        yield [f"`{env}`", work, *rates, ratio(runs, "ours", "envpool"), how_many(runs)]


def gradient_rows() -> Iterable[list[str]]:
    for (match,), runs in tables.grouped("gradient_speed", "match").items():
        cells = [match, rate(runs, "native"), rate(runs, "gymnasium")]
        for peer in ("sb3", "sbx", "rl_tools"):
            ours = ("native",) if peer == "rl_tools" else ("native", "gymnasium")
            ratios = (ratio(runs, side, peer) for side in ours)
            cells.append(runs[0][peer] and f"{rate(runs, peer)}: {', '.join(ratios)}")
        yield [*cells, how_many(runs)]


def render() -> dict[str, str]:
    """Return the tables, by the names that the template has for them."""
    return {
        "speed": markdown("Ours / peer, Ours, Peer, Unit, Ratio, Runs", peer_rows()),
        "physics_speed": markdown("Task, Our work, Ours, EnvPool, Ratio, Runs", physics_rows()),
        "gradient_speed": markdown(
            "Settings, Ours, Ours on Gymnasium, Stable-Baselines3, SBX, rl-tools, Runs",
            gradient_rows(),
        ),
    }
