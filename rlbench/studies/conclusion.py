"""How every sweep ends: the best trials and the defaults are trained on fresh seeds.

The best of many noisy trials is partly the luckiest, so the trials only choose who enters that
round, and the recommendation comes from the round alone.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlbench.analysis import sweep_page
from rlbench.analysis.numbers import compact, show
from rlbench.analysis.selection import DEFAULTS, Finalist, FinalRound
from rlbench.config import overrides
from rlbench.errors import InputError
from rlbench.loggers.columns import print_table
from rlbench.loggers.progress import shorten
from rlbench.runs.settings import Job, to_config
from rlbench.studies import remote
from rlbench.studies.advice import advice_on
from rlbench.studies.outcome import Outcome
from rlbench.studies.search import FINAL, FinalRoundSize, Search
from rlbench.studies.stored_trials import StoredTrial, ranked_trials
from rlbench.studies.trials import attempt_quietly, combined, print_outcome
from rlbench.system import machine, signals
from rlbench.system.plain import flatten

SEED_GAP = 10_000  # between the search's seeds and the fresh ones, so that yours are neither
# These keys say what is trained, on what and for how long. The defaults take the best trial's.
_KEPT = ("algo", "algo._target_", "env", "env.id", "env.entry_point", "env.native")


class _Entrant(NamedTuple):
    """A finalist that is yet to be trained."""

    name: str
    values: dict[str, Any]
    jobs: list[Job]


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

    final, advice = None, None
    if size.finalists:
        first = max(search.seeds) + SEED_GAP
        seeds = list(range(first, first + size.seeds))
        with machine.submitting() if launcher else signals.deferred():
            entrants = _entrants(search, scored, size.finalists, seeds)
            final = _hold_round(search, entrants, seeds, launcher)
            if final and (chosen := final.recommended):
                advice = advice_on(entrants[final.finalists.index(chosen)].jobs[0])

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


def _entrants(
    search: Search, trials: list[StoredTrial], count: int, seeds: list[int]
) -> list[_Entrant]:
    """Return the best trials that differ from each other and from the defaults, and then those."""
    defaults = _defaults(search, trials[0], seeds)
    taken = {entrant.jobs[0].path for entrant in defaults}
    entrants: list[_Entrant] = []
    for rank, trial in enumerate(trials, 1):
        if len(entrants) == count:
            break
        jobs = search.final_jobs(trial.drawn, seeds)
        if jobs[0].path not in taken:
            taken.add(jobs[0].path)
            entrants.append(_Entrant(f"rank {rank}", trial.scored.values, jobs))
    return entrants + defaults


def _defaults(search: Search, best: StoredTrial, seeds: list[int]) -> list[_Entrant]:
    """Return the entrant that leaves the searched keys alone, if that can run."""

    def is_kept(key: str) -> bool:
        return key in _KEPT or key.startswith("budget.")

    kept = [text for text in best.drawn if is_kept(overrides.key_of(text))]
    try:
        jobs = search.final_jobs(kept, seeds)
    except InputError as error:
        print(f"Note: the searched keys have no defaults that can run. {error}")
        return []
    config = dict(flatten(to_config(jobs[0].settings)))
    values = {key: config.get(key, config.get(f"{key}.name")) for key in search.searched}
    values |= {key: value for key, value in best.scored.values.items() if is_kept(key)}
    return [_Entrant(DEFAULTS, {k: v for k, v in values.items() if v is not None}, jobs)]


def _hold_round(
    search: Search, entrants: list[_Entrant], seeds: list[int], launcher: Sequence[str]
) -> FinalRound | None:
    """Train the entrants. Return None if a run ended for a reason that is not its own."""
    jobs = [job for entrant in entrants for job in entrant.jobs]
    print(f"\nFinal round: {len(jobs)} runs, on seeds {seeds[0]} to {seeds[-1]}", flush=True)
    outcomes: dict[int, Outcome] = {}
    if launcher:
        folder = (search.folder / FINAL).absolute()
        remote.launch(dict(enumerate(jobs)), list(launcher), folder, outcomes.__setitem__)

    finalists = []
    for place, entrant in enumerate(entrants):
        own = []
        for index, job in enumerate(entrant.jobs, place * len(seeds)):
            signals.check()
            own.append(outcomes[index] if launcher else attempt_quietly(job))
        if lost := [outcome for outcome in own if outcome.score is None]:
            print_outcome(lost[0], f"{entrant.name}: ")
            print("The final round is incomplete. The same command goes on.", file=sys.stderr)
            return None
        print_outcome(combined(own), f"{entrant.name}: ")
        returns = np.array([outcome.score for outcome in own])
        finalists.append(Finalist(entrant.name, entrant.values, returns))
    defaults = finalists.pop() if entrants[-1].name == DEFAULTS else None
    return FinalRound(finalists, defaults, seeds)


def _print_round(final: FinalRound) -> None:
    table = final.table()
    print(f"\n{table.caption}")
    print_table(table.header, table.texts())
    print(*table.footnotes, "", final.verdict(), sep="\n")
