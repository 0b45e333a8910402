"""How every sweep ends: with a final round, a recommendation from that round alone, and a page."""

import sys
from collections.abc import Sequence

from rlbench.analysis import sweep_page
from rlbench.analysis.numbers import compact, show
from rlbench.analysis.selection import FinalRound
from rlbench.loggers.columns import print_table
from rlbench.loggers.progress import shorten
from rlbench.studies.advice import advice_on
from rlbench.studies.final_round import hold_final_round
from rlbench.studies.search import FinalRoundSize, Search
from rlbench.studies.stored_trials import StoredTrial, ranked_trials
from rlbench.system import machine, signals


def conclude(search: Search, size: FinalRoundSize, launcher: Sequence[str] = ()) -> bool:
    """Hold the final round, print what follows from it, and write the sweep's page.

    `launcher` has the overrides of a Hydra launcher, if the runs are to go through one. Return
    whether the sweep has come to a result.
    """
    trials = ranked_trials(search)
    scored = [trial for trial in trials if trial.scored.scores]
    if not scored:
        print(f"No trial in {search.folder} has finished with a score.", file=sys.stderr)
        return False
    _print_best(search, trials, scored[0])

    final = None
    advice = None
    with machine.submitting() if launcher else signals.deferred():
        if size.finalists and (decision := hold_final_round(search, scored, size, launcher)):
            final = decision.round
            advice = advice_on(decision.job) if decision.job else None

    findings = sweep_page.SweepFindings(search.label, [t.scored for t in trials], final, advice)
    print(f"\nPage: {shorten(sweep_page.write(search.folder.absolute(), findings))}")
    if final:
        _print_round(final)
    elif not size.finalists:
        print("The best trial may only be the luckiest. A final round (--finalists 3) would tell.")
    if advice:
        print(f"  {advice.command}\n\nAs a preset, for {advice.path}:\n\n{advice.preset}", end="")
    return advice is not None or not size.finalists


def _print_best(search: Search, trials: list[StoredTrial], best: StoredTrial) -> None:
    mean = best.scored.objective
    gaps = [abs(mean - trial.scored.objective) for trial in trials]
    score = show(mean, spread=min((gap for gap in gaps if gap > 0), default=0.0))
    if len(best.scored.scores) > 1:
        score += f", the mean over {len(best.scored.scores)} seeds"
    if best.scored.failures:
        score += f"; {best.scored.failures} more failed"
    steps = compact(sum(trial.scored.steps for trial in trials))
    print(f"\nBest of {len(trials)} trials in {shorten(search.folder.absolute())}: {score}")
    print(f"  {' '.join(best.drawn)}\nThe trials took {steps} steps.", flush=True)


def _print_round(final: FinalRound) -> None:
    table = final.table()
    print(f"\n{table.caption}")
    print_table(table.header, table.texts())
    print(*table.footnotes, "", final.verdict(), sep="\n")
