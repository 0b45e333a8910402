"""A sweep file's search, carried out here with no W&B server."""

import math
import shlex
import sys
from typing import Any

from rlbench import signals
from rlbench.errors import InputError, MismatchError, RunError
from rlbench.loggers import progress
from rlbench.loggers.progress import describe_result
from rlbench.runs.run import execute
from rlbench.studies import sweep_file
from rlbench.studies.trials import print_best, trial_job, trials_folder

DEFAULT_COUNT = 20  # of a search that has no end of its own


def run_locally(search: sweep_file.Sweep, count: int | None) -> int:
    """The search is seeded and finished trials are stored, so the same command goes on."""
    for note in search.ignored_locally():
        print(f"Note: {note}.")
    endless = search.config["method"] != "grid"
    limits = filter(None, (count, search.config.get("run_cap")))
    count = min(limits, default=DEFAULT_COUNT if endless else None)
    target = search.config["metric"].get("target", math.inf)
    history: list[tuple[dict[str, Any], float | None]] = []
    failures = 0
    with signals.deferred():
        while len(history) != count and (values := search.suggest(history)) is not None:
            signals.check()
            texts, score = sweep_file.as_overrides(values), None
            print(f"Trial {len(history) + 1}: {shlex.join(texts)}", flush=True)
            try:
                job = trial_job(search.fixed + texts, search.label)
                result = execute(job, progress.Progress(quiet=not sys.stdout.isatty())).result
                score, outcome = result["return_mean"], describe_result(result)
            except (InputError, RunError) as error:
                failures += not isinstance(error, MismatchError)
                outcome = f"{'skipped' if isinstance(error, MismatchError) else 'failed'}: {error}"
            print(f"  {outcome}", flush=True)
            history.append((values, score))
            if score is not None and score >= target:
                print(f"That reaches metric.target, {target:g}.")
                break
    return 0 if print_best(trials_folder(search.fixed, search.label)) and not failures else 1
