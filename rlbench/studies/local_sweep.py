"""A sweep file's search, carried out here with no W&B server."""

import math
import shlex

from rlbench.studies.sweep_file import Sweep, Trial, as_overrides
from rlbench.studies.trials import print_best, run_trial, trials_folder
from rlbench.system import signals

DEFAULT_COUNT = 20  # of a search that has no end of its own


def run_locally(search: Sweep, count: int | None) -> int:
    """Search, and return the exit status.

    The search is seeded and finished trials are stored, so the same command goes on.
    """
    for note in search.ignored_locally():
        print(f"Note: {note}.")
    limits = [limit for limit in (count, search.config.get("run_cap")) if limit]
    count = min(limits, default=None if search.config["method"] == "grid" else DEFAULT_COUNT)
    target = search.config["metric"].get("target", math.inf)
    history: list[Trial] = []
    any_failed = False
    with signals.deferred():
        while len(history) != count and (values := search.suggest(history)) is not None:
            signals.check()
            texts = as_overrides(values)
            print(f"Trial {len(history) + 1}: {shlex.join(texts)}", flush=True)
            outcome = run_trial(search.fixed + texts, search.label)
            any_failed |= outcome.kind in ("refused", "failed")
            # The search should keep away from settings that cannot run, too.
            cannot_run = outcome.kind in ("skipped", "refused")
            history.append(Trial(values, -math.inf if cannot_run else outcome.score))
            if outcome.score is not None and outcome.score >= target:
                print(f"That reaches metric.target, {target:g}.")
                break
    has_best = print_best(trials_folder(search.fixed, search.label))
    return 0 if has_best and not any_failed else 1
