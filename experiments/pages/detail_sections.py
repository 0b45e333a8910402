"""The sections of docs/results.md on adaptation, on the Box2D tasks, and on more workers."""

import statistics
from collections.abc import Iterable

from experiments import tables
from experiments.pages.markup import fill, markdown, number
from experiments.tables import Row

BOX2D_TASKS = {
    "BipedalWalker-v3": "`walker`",
    "BipedalWalkerHardcore-v3": "`walker_hardcore`",
    "LunarLanderContinuous-v3": "`lander`",
    "LunarLander-v3": "`lander_discrete`",
}
# A label, a variant of `experiment=adaptation`, and the column of its return.
ADAPTING_POLICIES = (
    ("Static", "static", "return_mean"),
    ("Recurrent", "recurrent", "return_mean"),
    ("Hebbian", "hebbian", "return_mean"),
    ("ES-MAML, before adapting", "esmaml", "return_before"),
    ("ES-MAML, adapted", "esmaml", "return_mean"),
)


def _column(rows: list[Row], name: str) -> list[float]:
    return [float(row[name]) for row in rows]


def goals_rows() -> Iterable[list[str]]:
    """Yield how near ES-MAML and its control come to the seen goals, and to the unseen ones."""
    for (settings, kind), rows in tables.grouped("goals", "settings", "kind").items():
        by_seed = [[row for row in rows if row["seed"] == seed] for seed in _seeds(rows)]
        yield [
            "The control" if "algo.inner.steps=0" in settings else "ES-MAML",
            kind.capitalize(),
            ", ".join(f"{max(_column(own, 'mean')):.2f}" for own in by_seed),
            f"{max(_column(rows, 'furthest')):.2f}",
            f"{statistics.mean(_column(rows, 'return_before')):.1f}",
            f"{statistics.mean(_column(rows, 'return_mean')):.1f}",
        ]


def _seeds(rows: list[Row]) -> list[str]:
    return sorted({row["seed"] for row in rows}, key=int)


def weak_motor_rows() -> Iterable[list[str]]:
    """Yield each policy's returns on the seen and on the unseen tasks."""
    runs = tables.grouped("adaptation", "policy", "kind", "task")
    for label, policy, column in ADAPTING_POLICIES:
        cells = [label]
        for kind in ("seen", "unseen"):
            returns = _column(runs[policy, kind, "all"], column)
            each = "; ".join(f"{value:,.0f}" for value in returns)
            cells += [f"**{statistics.mean(returns):,.0f}**", each]
        yield cells


def step_error_rows() -> Iterable[list[str]]:
    """Yield the errors of single steps on each Box2D task, for its worst player."""
    players = tables.grouped("physics_steps", "env")
    for env_id, name in BOX2D_TASKS.items():
        rows = players[env_id,]
        yield [
            name,
            f"{max(_column(rows, 'speed_error_mean')):.4f}",
            f"{max(_column(rows, 'steps_over_0.1')):.1%}",
            f"{min(_column(rows, 'flags_agree')):.1%}",
        ]


def return_gap_rows() -> Iterable[list[object]]:
    """Yield how far the trained policies' returns on each Box2D task are from Gymnasium's."""

    def gap(row: Row) -> float:
        return abs(float(row["native"]) - float(row["gymnasium"]))

    policies = tables.grouped("physics_returns", "env")
    for env_id, name in BOX2D_TASKS.items():
        rows = policies[env_id,]
        worst = max(rows, key=gap)
        yield [
            name,
            len(rows),
            f"{statistics.median(map(gap, rows)):.1f}",
            f"{gap(worst):.1f}",
            f"{worst['player']}: {number(worst['native'])} / {number(worst['gymnasium'])}",
            f"{max(_column(rows, 'median_episode_gap')):.1f}",
        ]


def projection_rows() -> Iterable[list[str]]:
    """Yield the speed-up that each setting would get from more workers."""
    for row in tables.read("projection"):
        gains = [f"{float(row[f'gain_{workers}']):.2g}x" for workers in (1, 8, 64)]
        yield [f"`{row['settings']}`", row["tasks"], f"{float(row['serial_share']):.1%}", *gains]


def network_rows() -> Iterable[list[str]]:
    """Yield each setting's traffic, and its speed without a delay and with one."""
    for row in tables.read("network"):
        yield [
            f"`{row['settings']}`",
            f"{float(row['seconds']):.2g} s",
            *(f"{float(row[name]) / 1000:.0f} kB" for name in ("bytes_out", "bytes_in")),
            number(row["steps_per_second"]),
            number(row["steps_per_second_delayed"]),
        ]


def render() -> dict[str, str]:
    """Return the sections by their names in the template."""
    goals = "Start, Goals, Mean distance at the worst goal by seed from 0, Largest distance, "
    goals += "Return before, Return after"
    weak_motor = "Policy, Seen tasks, Seeds from 0, Unseen tasks, Seeds from 0"
    steps = "`env=`, Mean error of a speed, Steps with an error over 0.1, Steps with equal flags"
    returns = "`env=`, Policies, Median gap, Largest gap, That run: ours / Gymnasium's, "
    returns += "Largest median gap of single episodes"
    projection = "Settings, Tasks, The root's share, 1 worker, 8 workers, 64 workers"
    network = "Settings, Iteration, Sent, Received, Steps per second, With the delay"
    sections = {
        "adaptation_sections": fill(
            "results_adaptation.md",
            goals=markdown(goals, goals_rows()),
            weak_motor=markdown(weak_motor, weak_motor_rows()),
        ),
        "box2d_section": fill(
            "results_box2d.md",
            steps=markdown(steps, step_error_rows()),
            returns=markdown(returns, return_gap_rows()),
        ),
        "workers_section": fill(
            "results_workers.md",
            projection=markdown(projection, projection_rows()),
            network=markdown(network, network_rows()),
        ),
    }
    return {name: text.rstrip() for name, text in sections.items()}
