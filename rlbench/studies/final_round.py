"""A sweep's final round: its best trials and the defaults, trained on fresh seeds.

The best of many noisy trials is partly the luckiest, so the trials only choose the finalists.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rlbench.analysis.selection import DEFAULTS, Finalist, FinalRound
from rlbench.config import overrides
from rlbench.errors import InputError
from rlbench.runs.settings import Job, to_config
from rlbench.studies import remote
from rlbench.studies.outcome import Outcome
from rlbench.studies.search import FINAL, FinalRoundSize, Search
from rlbench.studies.stored_trials import StoredTrial
from rlbench.studies.trials import attempt_quietly, combined, print_outcome
from rlbench.system import signals
from rlbench.system.plain import flatten

SEED_GAP = 10_000  # from the search's seeds to the fresh ones, past those that a user tries next
RUN_OFF = 3  # After a run-off, its two finalists have so many times the seeds of the others.
# These keys say what is trained, and on what. The defaults take the best trial's, and its budget.
_KEPT = ("algo", "algo._target_", "env", "env.id", "env.entry_point", "env.native")


class Decision(NamedTuple):
    """A final round, and a job with the settings that it recommends, if it does."""

    round: FinalRound
    job: Job | None


@dataclass
class _Entrant:
    """A finalist while it is trained."""

    name: str
    drawn: list[str]
    values: dict[str, Any]
    job: Job  # on the first fresh seed
    returns: list[float] = field(default_factory=list)


def hold_final_round(
    search: Search, trials: list[StoredTrial], size: FinalRoundSize, launcher: Sequence[str]
) -> Decision | None:
    """Train the finalists. Return None if a run ended for a reason that is not its own."""
    first = max(search.seeds) + SEED_GAP
    entrants = _entrants(search, trials, size.finalists, first)
    seeds = range(first, first + RUN_OFF * size.seeds)
    if not _train("Final round", search, entrants, seeds[: size.seeds], launcher):
        return None
    if contender := _as_round(entrants).contender:
        pair = [entrant for entrant in entrants if entrant.name in (contender.name, DEFAULTS)]
        if not _train("Run-off", search, pair, seeds[size.seeds :], launcher):
            return None
    final = _as_round(entrants)
    jobs = {entrant.name: entrant.job for entrant in entrants}
    return Decision(final, jobs[final.recommended.name] if final.recommended else None)


def _entrants(search: Search, trials: list[StoredTrial], count: int, seed: int) -> list[_Entrant]:
    """Return the best trials that differ from each other and from the defaults, and then those."""
    defaults = _defaults(search, trials[0], seed)
    entrants: list[_Entrant] = []
    for rank, trial in enumerate(trials, 1):
        if len(entrants) == count:
            break
        [job] = search.final_jobs(trial.drawn, [seed])
        if all(job.path != other.job.path for other in entrants + defaults):
            entrants.append(_Entrant(f"rank {rank}", trial.drawn, trial.scored.values, job))
    return entrants + defaults


def _defaults(search: Search, best: StoredTrial, seed: int) -> list[_Entrant]:
    """Return the entrant that leaves the searched keys alone, if that can run."""

    def is_kept(key: str) -> bool:
        return key in _KEPT or key.startswith("budget.")

    kept = [text for text in best.drawn if is_kept(overrides.key_of(text))]
    try:
        [job] = search.final_jobs(kept, [seed])
    except InputError as error:
        print(f"Note: the searched keys have no defaults that can run. {error}")
        return []
    config = dict(flatten(to_config(job.settings)))
    values = {key: config.get(key, config.get(f"{key}.name")) for key in search.searched}
    values |= {key: value for key, value in best.scored.values.items() if is_kept(key)}
    known = {key: value for key, value in values.items() if value is not None}
    return [_Entrant(DEFAULTS, kept, known, job)]


def _train(
    title: str, search: Search, entrants: list[_Entrant], seeds: range, launcher: Sequence[str]
) -> bool:
    """Add to each entrant its returns on some seeds, and return whether every run had one."""
    jobs = [job for entrant in entrants for job in search.final_jobs(entrant.drawn, seeds)]
    print(f"\n{title}: {len(jobs)} runs, on seeds {seeds[0]} to {seeds[-1]}", flush=True)
    launched: dict[int, Outcome] = {}
    if launcher:
        folder = (search.folder / FINAL).absolute()
        remote.launch(dict(enumerate(jobs)), list(launcher), folder, launched.__setitem__)

    for place, entrant in enumerate(entrants):
        outcomes = []
        for index in range(place * len(seeds), (place + 1) * len(seeds)):
            signals.check()
            outcomes.append(launched[index] if launcher else attempt_quietly(jobs[index]))
        if lost := [outcome for outcome in outcomes if outcome.score is None]:
            print_outcome(lost[0], f"{entrant.name}: ")
            print("The final round is incomplete. The same command goes on.", file=sys.stderr)
            return False
        print_outcome(combined(outcomes), f"{entrant.name}: ")
        entrant.returns += [outcome.score for outcome in outcomes if outcome.score is not None]
    return True


def _as_round(entrants: list[_Entrant]) -> FinalRound:
    finalists = [Finalist(own.name, own.values, np.array(own.returns)) for own in entrants]
    defaults = finalists.pop() if entrants[-1].name == DEFAULTS else None
    return FinalRound(finalists, defaults)
