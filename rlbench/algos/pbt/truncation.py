"""Population-based training (Jaderberg et al. 2017), with truncation selection."""

import copy
import dataclasses
import math
import os
from typing import Any

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context, Setup
from rlbench.algos.assembly import build_algorithm
from rlbench.algos.extras import Extras, Rows
from rlbench.algos.off_policy.driver import check_replay_fits
from rlbench.algos.off_policy.settings import OffPolicySettings
from rlbench.algos.pbt.schedule import schedule
from rlbench.algos.pbt.settings import Range, TruncationSettings, tunable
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
            if key in algo.STRUCTURAL:
                raise InputError(f"pbt.tune.{key}: shapes a member's state, so it cannot be tuned.")
            if key not in numbers:
                hint = suggest(key.removeprefix("algo."), numbers)
                raise InputError(f"pbt.tune.{key}: {algo.name} has no such number. {hint}")
            if bounds.low >= bounds.high:
                raise InputError(f"pbt.tune.{key}.low: must be below high; got {bounds.low}.")
            if bounds.step != "additive" and bounds.low <= 0:
                raise InputError(f"pbt.tune.{key}.low: must be above 0, unless step is additive.")
        if isinstance(member := settings.member_settings(algo, {}), OffPolicySettings):
            check_replay_fits(setup, member, copies=3 * settings.members)

    @staticmethod
    def workload(settings: TruncationSettings) -> Workload:
        return Workload(settings.members, "pbt.members")

    def __init__(self, context: Context, algo: AlgoSettings, settings: TruncationSettings) -> None:
        self.context, self.settings, self.algo = context, settings, algo
        rng, count = seeding.generator(context.setup.seed, "pbt start"), settings.members
        spread = {k: rng.permutation(_spread(r, count)) for k, r in settings.ranges.items()}
        self.values = [{key: float(spread[key][i]) for key in spread} for i in range(count)]
        self.states: list[Any] = [None] * count
        self.round = 0
        self.best: tuple[dict[str, Any], dict[str, np.ndarray]] = ({}, {})

    def step(self) -> dict[str, Any]:
        context, settings = self.context, self.settings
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
        returns = [result["returns"] for result in results]
        scores = np.array([result["score"] for result in results])
        ranking = np.argsort(-scores, kind="stable")  # NaN sorts last
        self.best = results[ranking[0]]["policy"]
        metrics = results[ranking[0]]["metrics"] | {"steps": sum(r["steps"] for r in results)}
        metrics["pbt/best"] = ranking[0]
        for member, result in enumerate(results):
            for message in result["warnings"]:
                context.warn(message)
            figures = {"score": scores[member], **self.values[member], "copies": None}
            metrics |= {f"pbt/{member}/{name}": value for name, value in figures.items()}
        copies = self._select(ranking, np.array(returns))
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
        self.values, self.states = state["values"], state["states"]
        self.round, self.best = state["round"], state["best"]

    def _select(self, ranking: np.ndarray, returns: np.ndarray) -> list[tuple[int, int]]:
        """Replace the worst members. Returns who copied whom."""
        if not self.settings.share:
            return []
        rng = seeding.generator(self.context.setup.seed, "pbt", self.round)
        count, copies = max(1, int(self.settings.share * len(ranking))), []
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
    return (np.linspace if bounds.step == "additive" else np.geomspace)(
        bounds.low, bounds.high, count
    )


def is_ahead(winner: np.ndarray, loser: np.ndarray, margin: float) -> bool:
    """By more than `margin` standard errors of the gap between their returns on the same seeds."""
    gaps = winner - loser
    if not margin or np.isnan(loser).any():
        return True
    return bool(gaps.mean() > margin * gaps.std() / math.sqrt(max(len(gaps) - 1, 1)))


def explore(value: float, bounds: Range, resample: float, rng: np.random.Generator) -> float:
    if not (resample and rng.random() < resample):
        return perturb(value, bounds, rng)
    if bounds.step == "additive":
        return rng.uniform(bounds.low, bounds.high)
    return math.exp(rng.uniform(math.log(bounds.low), math.log(bounds.high)))


def perturb(value: float, bounds: Range, rng: np.random.Generator) -> float:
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
    """A member's state in, and out again after training. One that diverges keeps its old state."""
    warnings: list[str] = []
    context = Context(setup, Launcher(local.pool(), os.getcwd()), warn=warnings.append)
    member, steps, metrics = build_algorithm(context, algo), 0, {}
    returns = np.full(len(seeds), np.nan)
    if state is not None:
        member.restore(copy.deepcopy(state))  # Those who copied it hold the same one.
    try:
        for _ in range(iterations):
            metrics = member.step()
            steps += metrics["steps"]
        state = member.state()
        returns = choose_actions(
            context.workers, member.policy(), seeds, setup.actions
        ).episodes.returns
    except DivergedError:
        warnings.append("A member diverged, and was ranked last for that round.")
    policy = member.policy()
    trained = {"state": state, "score": float(returns.mean()), "returns": returns}
    return trained | {
        "policy": (policy.spec, policy.arrays),
        "steps": steps,
        "metrics": metrics,
        "warnings": warnings,
    }
