"""A sweep file's search, carried out here with no W&B server."""

import math
import shlex

from rlbench.studies.conclusion import conclude
from rlbench.studies.search import FinalRoundSize
from rlbench.studies.sweep_file import Sweep, Trial, as_overrides
from rlbench.studies.trials import Rivals, run_trial
from rlbench.system import signals

DEFAULT_COUNT = 20  # of a search that has no end of its own


def run_locally(sweep: Sweep, count: int | None, size: FinalRoundSize) -> int:
    """Search, hold the final round, and return the exit status.

    The search is seeded and its trials are stored, so the same command goes on.
    """
    for note in sweep.ignored_locally():
        print(f"Note: {note}.")
    limits = [limit for limit in (count, sweep.config.get("run_cap")) if limit]
    count = min(limits, default=None if sweep.config["method"] == "grid" else DEFAULT_COUNT)
    target = sweep.config["metric"].get("target", math.inf)
    search = sweep.search(sweep.label)
    rivals = Rivals(sweep.stopping, []) if sweep.stopping else None
    history: list[Trial] = []
    any_failed = False
    with signals.deferred():
        while len(history) != count and (values := sweep.suggest(history)) is not None:
            signals.check()
            texts = as_overrides(values)
            print(f"Trial {len(history) + 1}: {shlex.join(texts)}", flush=True)
            outcome, levels = run_trial(search, texts, rivals)
            if rivals:
                rivals.levels.append(levels)
            any_failed |= outcome.kind in ("refused", "failed")
            # The search should keep away from settings that cannot run, too.
            cannot_run = outcome.kind in ("skipped", "refused")
            history.append(Trial(values, -math.inf if cannot_run else outcome.score))
            if outcome.kind == "finished" and outcome.score is not None and outcome.score >= target:
                print(f"That reaches metric.target, {target:g}.")
                break
    if rivals and not any(rivals.levels):
        print(
            f"Note: early_terminate stopped nothing, since no trial had more than "
            f"{next(rivals.rule.bands())} validations. Lower its min_iter, or eval.every."
        )
    return 0 if conclude(search, size) and not any_failed else 1
