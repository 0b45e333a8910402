"""The tables on how well sweeps choose."""

from collections.abc import Iterable

from experiments import tables
from experiments.pages.markup import markdown
from experiments.tables import Row
from rlbench.loggers.progress import count


def _gain(row: Row, name: str) -> str:
    gain, low, high = (float(row[f"{name}_{part}"]) for part in ("gain", "low", "high"))
    return f"{gain:+.0f} [{low:.0f}, {high:.0f}]"


def choice_rows() -> Iterable[list[str]]:
    """Yield each sweep's gain over the tuned defaults, and over the detuned ones."""
    for (seed,), rows in tables.grouped("sweep_choice", "seed").items():
        gains = {
            row["defaults"]: "keeps them" if row["kept"] == "True" else _gain(row, "recommended")
            for row in rows
        }
        yield [seed, gains["tuned"], gains["detuned"]]


def stopping_rows() -> Iterable[list[str]]:
    """Yield what each search found with early stops and without, and the share of its steps."""
    for row in tables.read("sweep_stopping"):
        whole, early = (int(row[f"{name}_search"]) for name in ("whole", "early"))
        whole_total = whole + int(row["whole_final"])
        early_total = early + int(row["early_final"])
        yield [
            row["seed"],
            f"{float(row['whole']):.0f}",
            f"{float(row['early']):.0f}",
            _gain(row, "early"),
            f"{early / whole:.0%} of {count(whole)}",
            f"{early_total / whole_total:.0%} of {count(whole_total)}",
        ]


def render() -> dict[str, str]:
    """Return the tables by their names in the template."""
    stopping = "First seed, Without, With, Difference, Steps of the trials, With the final round"
    return {
        "sweep_choice": markdown("Seed, Over tuned defaults, Over detuned defaults", choice_rows()),
        "sweep_stopping": markdown(stopping, stopping_rows()),
    }
