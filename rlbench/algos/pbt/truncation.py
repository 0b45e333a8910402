"""Population-based training (Jaderberg et al. 2017), with truncation selection."""

import contextlib
import copy
import dataclasses
import math
import os
from typing import Any

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context, Setup
from rlbench.algos.assembly import build_algorithm, driver_of
from rlbench.algos.extras import Extras, Rows
from rlbench.algos.off_policy.driver import check_replay_fits
from rlbench.algos.off_policy.settings import OffPolicySettings
from rlbench.algos.pbt.schedule import schedule
from rlbench.algos.pbt.settings import Range, TruncationSettings, learner_keys, tunable
from rlbench.algos.settings import AlgoSettings
from rlbench.algos.workload import Workload
from rlbench.errors import DivergedError, InputError, suggest
from rlbench.launchers import local
from rlbench.launchers.launcher import Launcher
from rlbench.policies.policy import PolicyData
from rlbench.rollout.acting import choose_actions


class PopulationTraining:
    """An iteration is a round: every member trains and is scored, and the worst copy the best."""

    @staticmethod
    def check(setup: Setup, algo: AlgoSettings, settings: TruncationSettings) -> None:
        if algo.capabilities.own_processes:
            raise InputError("pbt: does not combine with hogwild. Use algo.topology=actor_learner.")
        numbers = tunable(algo)
        for key, bounds in settings.ranges.items():
            if key in learner_keys(algo) and key in vars(algo):
                raise InputError(
                    f"pbt.tune.{key}: is both algo.{key} and algo.learner.{key}. Rename the second."
                )
            if reason := algo.untunable_keys().get(key):
                raise InputError(f"pbt.tune.{key}: cannot be tuned, since {reason}.")
            if key not in numbers:
                hint = suggest(key.removeprefix("algo."), numbers)
                raise InputError(f"pbt.tune.{key}: {algo.name} has no such number. {hint}")
            if bounds.low >= bounds.high:
                raise InputError(f"pbt.tune.{key}.low: must be below high; got {bounds.low}.")
            if bounds.step != "additive" and bounds.low <= 0:
                raise InputError(f"pbt.tune.{key}.low: must be above 0, unless step is additive.")
        for key, value in settings.extremes(algo):  # An algorithm refuses what it would not heed.
            try:
                driver_of(setup, algo).check(setup, settings.member_settings(algo, {key: value}))
            except InputError as error:
                raise InputError(f"pbt.tune.{key}: cannot be {value}. {error}") from None
        if isinstance(member := settings.member_settings(algo, {}), OffPolicySettings):
            check_replay_fits(setup, member, copies=3 * settings.members)

    @staticmethod
    def workload(settings: TruncationSettings) -> Workload:
        return Workload(settings.members, "pbt.members")

    def __init__(self, context: Context, algo: AlgoSettings, settings: TruncationSettings) -> None:
        self.context = context
        self.settings = settings
        self.algo = algo
        rng = seeding.generator(context.setup.seed, "pbt start")
        count = settings.members
        spread = {k: rng.permutation(_spread(r, count)) for k, r in settings.ranges.items()}
        self.values = [{key: float(spread[key][i]) for key in spread} for i in range(count)]
        self.states: list[Any] = [None] * count
        self.round = 0
        self.best: tuple[dict[str, Any], dict[str, np.ndarray]] = ({}, {})

    def step(self) -> dict[str, Any]:
        context = self.context
        settings = self.settings
        seeds = seeding.validation_seeds(context.setup.seed, settings.episodes)
        calls = []
        for member, (values, state) in enumerate(zip(self.values, self.states, strict=True)):
            seed = seeding.derive(context.setup.seed, "member", member)
            setup = dataclasses.replace(context.setup, seed=seed)
            arguments = (setup, settings.member_settings(self.algo, values), state)
            label = f"Member {member} in round {self.round + 1}"
            calls.append((label, (*arguments, settings.iterations, seeds)))
        results = context.launcher.map(_train_member, calls)

        self.states = [result["state"] for result in results]
        returns = np.array([result["returns"] for result in results])
        scores = returns.mean(axis=1)
        ranking = np.argsort(-scores, kind="stable")  # NaN sorts last
        self.best = results[ranking[0]]["policy"]
        metrics = results[ranking[0]]["metrics"] | {"steps": sum(r["steps"] for r in results)}
        metrics["pbt/best"] = ranking[0]
        for member, result in enumerate(results):
            for message in result["warnings"]:
                context.warn(message)
            figures = {"score": scores[member], **self.values[member], "copies": None}
            metrics |= {f"pbt/{member}/{name}": value for name, value in figures.items()}
        copies = self._select(ranking, returns)
        metrics |= {f"pbt/{loser}/copies": winner for loser, winner in copies}
        self.round += 1
        return metrics

    def policy(self) -> PolicyData:
        return PolicyData(*self.best)

    def extras(self, rows: Rows) -> Extras:
        return Extras({"schedule.csv": schedule(rows, self.settings)} if rows else {})

    def state(self) -> dict[str, Any]:
        return {
            "values": self.values,
            "states": self.states,
            "round": self.round,
            "best": self.best,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.values = state["values"]
        self.states = state["states"]
        self.round = state["round"]
        self.best = state["best"]

    def _select(self, ranking: np.ndarray, returns: np.ndarray) -> list[tuple[int, int]]:
        """Replace the worst members, and return who copied whom."""
        if not self.settings.share:
            return []
        rng = seeding.generator(self.context.setup.seed, "pbt", self.round)
        count = max(1, int(self.settings.share * len(ranking)))
        copies = []
        for loser in ranking[-count:].tolist():
            winner = int(rng.choice(ranking[:count]))
            if not is_ahead(returns[winner], returns[loser], self.settings.margin):
                continue
            self.states[loser] = self.states[winner]
            self.values[loser] = {
                key: explore(self.values[winner][key], bounds, self.settings.resample, rng)
                for key, bounds in self.settings.ranges.items()
            }
            copies.append((loser, winner))
        return copies


def _spread(bounds: Range, count: int) -> np.ndarray:
    """Return the members' first values, which lie evenly between the bounds."""
    spaced = np.linspace if bounds.step == "additive" else np.geomspace
    return spaced(bounds.low, bounds.high, count)


def is_ahead(winner: np.ndarray, loser: np.ndarray, margin: float) -> bool:
    """Return whether one leads by `margin` standard errors of the gap, on the same seeds."""
    gaps = winner - loser
    if not margin or np.isnan(loser).any():
        return True
    return bool(gaps.mean() > margin * gaps.std() / math.sqrt(max(len(gaps) - 1, 1)))


def explore(value: float, bounds: Range, resample: float, rng: np.random.Generator) -> float:
    """Return a copied value perturbed, or for a share of `resample` drawn afresh."""
    if not (resample and rng.random() < resample):
        return perturb(value, bounds, rng)
    if bounds.step == "additive":
        return rng.uniform(bounds.low, bounds.high)
    return math.exp(rng.uniform(math.log(bounds.low), math.log(bounds.high)))


def perturb(value: float, bounds: Range, rng: np.random.Generator) -> float:
    """Return a value one random step away, within its bounds."""
    if bounds.step == "factor":
        value *= 1 + bounds.size * rng.choice([-1, 1])
    elif bounds.step == "lognormal":
        value *= math.exp(bounds.size * rng.standard_normal())
    else:
        value += bounds.size * (bounds.high - bounds.low) * rng.standard_normal()
    return float(min(max(value, bounds.low), bounds.high))


def _train_member(
    setup: Setup, algo: AlgoSettings, state: Any, iterations: int, seeds: np.ndarray
) -> dict[str, Any]:
    """Train a member from its state, and score it. One that diverges keeps its old state."""
    warnings: list[str] = []
    steps = 0
    metrics: dict[str, Any] = {}
    returns = np.full(len(seeds), np.nan)
    with contextlib.closing(Launcher(local.pool(), os.getcwd())) as launcher:
        context = Context(setup, launcher, warn=warnings.append)
        member = build_algorithm(context, algo)
        if state is not None:
            member.restore(copy.deepcopy(state))  # Those who copied it hold the same one.
        try:
            for _ in range(iterations):
                metrics = member.step()
                steps += metrics["steps"]
            state = member.state()
            chosen = choose_actions(context.workers, member.policy(), seeds, setup.actions)
            returns = chosen.episodes.returns
        except DivergedError:
            warnings.append("A member diverged, and was ranked last for that round.")
        policy = member.policy()
    return {
        "state": state,
        "returns": returns,
        "policy": (policy.spec, policy.arrays),
        "steps": steps,
        "metrics": metrics,
        "warnings": warnings,
    }
