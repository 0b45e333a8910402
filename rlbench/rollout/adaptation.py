"""Adapting a policy to a task by a few steps of evolution, and scoring it afterwards.

This is the inner loop of ES-MAML (Song et al. 2020, Algorithms 1 and 3).

A **trial** is one adaptation to one task. It is known by the first seed that is to be scored after
it. That seed picks its task, and decides its noise and its episodes, which are training episodes.
So the score of a policy that adapts depends on the policy and the scored seeds alone.
"""

import contextlib
import functools
import os
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rlbench import seeding
from rlbench.envs.factory import describe_env
from rlbench.envs.settings import EnvSettings
from rlbench.launchers import local
from rlbench.launchers.launcher import Launcher
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.evaluate import Pairing, Recipe, RolloutWorkers, Rows


class Adaptation(NamedTuple):
    """How a policy adapts. Its description holds these fields under `adaptation`."""

    steps: int
    population: int  # perturbations in each step, in mirrored pairs, with one episode each
    sigma: float
    learning_rate: float
    trials: int  # for each task, which share its scored episodes

    @classmethod
    def of(cls, policy: PolicyData) -> Self | None:
        """Return how a policy adapts, or None if it does not."""
        stored = policy.spec.get("adaptation")
        return cls(**stored) if stored else None

    def trial_of(self, seeds: np.ndarray, tasks: int) -> np.ndarray:
        """Return the trial after which each of these seeds is scored."""
        trials = np.empty_like(seeds)
        for task in range(tasks):
            own = np.flatnonzero(seeds % tasks == task)
            trials[own] = seeds[own[np.arange(len(own)) % self.trials]]
        return trials

    def offsets(self, trial: int, step: int, size: int) -> np.ndarray:
        """Return a step's perturbations in units of `sigma`, as (population, parameters)."""
        rng = seeding.generator(trial, "adaptation noise", step)
        offsets = np.empty((self.population, size), np.float32)
        offsets[0::2] = rng.standard_normal((self.population // 2, size), np.float32)
        offsets[1::2] = -offsets[0::2]
        return offsets


@dataclass(frozen=True)
class Neighbours:
    """The perturbations of one step, which workers rebuild from their centres.

    They are numbered by trial, then by centre, then by perturbation. The centres of one trial share
    their noise, so that luck does not decide which of them adapts best.
    """

    adaptation: Adaptation
    centres: np.ndarray  # (trials, centres, parameters)
    trials: np.ndarray
    step: int

    def __len__(self) -> int:
        return len(self.trials) * self.centres.shape[1] * self.adaptation.population

    def recipe(self, members: np.ndarray) -> Recipe:
        rows, perturbations = np.divmod(members, self.adaptation.population)
        present, rows_present = np.unique(rows, return_inverse=True)
        places, centres = np.divmod(present, self.centres.shape[1])
        return functools.partial(
            _perturbed,
            self.adaptation,
            self.step,
            self.centres[places, centres],
            self.trials[places],
            rows_present,
            perturbations,
        )


def _perturbed(
    adaptation: Adaptation,
    step: int,
    centres: np.ndarray,
    trials: np.ndarray,
    rows: np.ndarray,
    perturbations: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return each of these rows of the centres, moved by one perturbation of that row's trial."""
    distinct, index = np.unique(trials, return_inverse=True)
    size = centres.shape[1]
    offsets = np.array([adaptation.offsets(trial, step, size) for trial in distinct.tolist()])
    offsets *= adaptation.sigma
    return {"parameters": centres[rows] + offsets[index[rows], perturbations]}


def take_step(
    workers: RolloutWorkers, name: str, base: PolicyData, neighbours: Neighbours
) -> tuple[np.ndarray, Episodes]:
    """Play the neighbours, and return their centres moved up the gradient, and the episodes."""
    adaptation, centres = neighbours.adaptation, neighbours.centres
    trials = neighbours.trials.tolist()
    seeds = [_training_seed(trial, neighbours.step, workers.tasks) for trial in trials]
    pairing = Pairing(np.arange(len(neighbours)), np.repeat(seeds, len(neighbours) // len(seeds)))
    label = f"{name}, inner step {neighbours.step + 1}"
    episodes = workers.score_pairs(label, base, neighbours, pairing, workers.shaping)

    weights = standardised(episodes.shaped_returns.reshape(*centres.shape[:2], -1))
    weights *= adaptation.learning_rate / adaptation.population
    moved = np.empty_like(centres)
    for place, trial in enumerate(trials):
        offsets = adaptation.offsets(trial, neighbours.step, centres.shape[2])
        moved[place] = centres[place] + weights[place] @ offsets
    return moved, episodes


def standardised(returns: np.ndarray) -> np.ndarray:
    """Return standard scores along the last axis. NaN counts as worst, and a tie gives zeros."""
    valid = np.isfinite(returns)
    worst = np.where(valid, returns, np.inf).min(axis=-1, keepdims=True)
    gains = np.subtract(returns, worst, out=np.zeros_like(returns), where=valid)
    gains -= gains.mean(axis=-1, keepdims=True)
    spread = gains.std(axis=-1, keepdims=True)
    scores: np.ndarray = gains / np.where(spread > 0, spread, 1.0)
    return scores


def _training_seed(trial: int, step: int, tasks: int) -> int:
    """Return the seed of all the episodes of one step, which picks the trial's task."""
    seeds = seeding.training_seeds(trial, "adaptation", step, tasks)
    return int(seeds[(trial - seeds[0]) % tasks])


class Adapted(NamedTuple):
    """Some starting points, each adapted for each of the seeds that they are to play."""

    candidates: Rows
    pairing: Pairing  # start after start, and for each of them seed after seed
    inner: list[Episodes]  # those of each step


def adapt(
    workers: RolloutWorkers,
    name: str,
    base: PolicyData,
    adaptation: Adaptation,
    starts: np.ndarray,
    seeds: np.ndarray,
) -> Adapted:
    """Adapt each row of `starts`, in all the trials that these seeds belong to."""
    trials, places = np.unique(adaptation.trial_of(seeds, workers.tasks), return_inverse=True)
    centres = np.tile(starts.astype(np.float32), (len(trials), 1, 1))
    inner = []
    for step in range(adaptation.steps):
        neighbours = Neighbours(adaptation, centres, trials, step)
        centres, episodes = take_step(workers, name, base, neighbours)
        inner.append(episodes)
    members = places * len(starts) + np.arange(len(starts))[:, None]
    pairing = Pairing(members.ravel(), np.tile(seeds, len(starts)))
    return Adapted(Rows(centres.reshape(-1, starts.shape[1])), pairing, inner)


def score(workers: RolloutWorkers, name: str, policy: PolicyData, seeds: np.ndarray) -> Episodes:
    """Play any policy on every seed, unshaped. One that adapts does so first."""
    adaptation = Adaptation.of(policy)
    if adaptation is None:
        return workers.score(name, policy, seeds)
    adapted = adapt(workers, name, policy, adaptation, policy.arrays["parameters"], seeds)
    return workers.score_pairs(name, policy, adapted.candidates, adapted.pairing, workers.scoring)


def as_scored(env: EnvSettings, policy: PolicyData, seeds: np.ndarray) -> list[PolicyData]:
    """Return the policy that `score` plays each seed with. It adapts in this process."""
    adaptation = Adaptation.of(policy)
    if adaptation is None:
        return [policy] * len(seeds)
    with contextlib.closing(Launcher(local.pool(), os.getcwd())) as launcher:
        workers = RolloutWorkers.of(launcher, env, describe_env(env))
        adapted = adapt(workers, "adapting", policy, adaptation, policy.arrays["parameters"], seeds)
    rows = adapted.candidates.parameters
    return [policy.holding(parameters=rows[member][None]) for member in adapted.pairing.members]
