"""What a reader should know before they rely on a comparison."""

from collections.abc import Iterator

from rlbench.analysis.comparison import MAX_DRAWN, Comparison
from rlbench.analysis.names import differing, some
from rlbench.analysis.numbers import show
from rlbench.analysis.statistics import ENOUGH_SEEDS

UNEQUAL_STEPS = 1.25  # the ratio of most to fewest that a report flags


def cautions_on(comparison: Comparison) -> list[str]:
    """Return a sentence on each thing that makes a comparison less than fair or certain."""
    checks = (_of_outcomes, _of_code, _of_costs, _of_tests)
    return [sentence for check in checks for sentence in check(comparison)]


def _of_outcomes(comparison: Comparison) -> Iterator[str]:
    failures = [
        f"{len(group.failed)} of {group.label}" for group in comparison.scored if group.failed
    ]
    if failures:
        worst = show(comparison.worst, comparison.spread)
        yield f"Runs failed, and count as the worst return here ({worst}): {some(failures)}."
    warned = [group.label for group in comparison.groups if any(r.warnings for r in group.runs)]
    if warned:
        yield f"Runs gave warnings: {some(warned)}."
    ailing = [group.label for group in comparison.groups if any(r.diagnoses for r in group.runs)]
    if ailing:
        yield f"Runs show a known failure, under Diagnoses: {some(ailing)}."


def _of_code(comparison: Comparison) -> Iterator[str]:
    runs = comparison.runs
    if comparison.edited:
        yield (
            f"Other runs had another version of {some(comparison.edited)}, so they are on another "
            "environment. If the task is the same, give both environments one label."
        )
    if len({repr(sorted(run.env_code.items())) for run in runs}) > 1:
        yield "The environment's code differs between groups."
    if len({run.record["code"].get("rlbench") for run in runs}) > 1:
        yield "rlbench's code differs between groups."
    if any(run.record.get("code_changes") for run in runs):
        yield "Some runs went on after their code had changed."


def _of_costs(comparison: Comparison) -> Iterator[str]:
    groups = comparison.learners
    keys = differing([group.config for group in groups])
    if any(key.startswith("budget.") for key in keys):
        yield "Budgets are unequal."
    steps = [run.record["steps"] for group in groups for run in group.finished] or [0]
    if len(groups) > 1 and max(steps) > UNEQUAL_STEPS * min(steps):
        yield f"The runs took unequal numbers of steps, from {min(steps):,} to {max(steps):,}."
    if any(key.startswith("env.shaping.") for key in keys):
        yield "The shaping of training differs."
    machines = [run.record["hardware"] for group in groups for run in group.runs]
    if len({(machine["cpu"], machine.get("workers")) for machine in machines}) > 1:
        yield "Hardware or worker counts differ, so seconds do not compare."


def _of_tests(comparison: Comparison) -> Iterator[str]:
    groups = comparison.groups
    if len({group.config.get("eval.episodes") for group in groups}) > 1:
        yield "Tests have different numbers of episodes."
    if any(group.config.get("eval.final") != "test" for group in groups):
        yield "Some scores are from validation seeds, not the test."
    if few := [group.label for group in comparison.learners if len(group.counted) < ENOUGH_SEEDS]:
        yield f"Fewer than {ENOUGH_SEEDS} seeds, too few for intervals: {some(few)}."
    if len(comparison.learners) > MAX_DRAWN:
        yield f"Figures and pairs show the first {MAX_DRAWN} groups only."
