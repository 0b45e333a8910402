"""The one driver of on-policy learners: actors play a round on the launcher, and then it learns."""

from typing import Any

import numpy as np

from rlbench import registry, seeding
from rlbench.algos.algorithm import Context, Driver, Setup
from rlbench.algos.on_policy.learner import Actor, Learner
from rlbench.algos.on_policy.settings import OnPolicySettings
from rlbench.algos.workload import Workload
from rlbench.envs.batch import EnvFactory
from rlbench.envs.factory import env_factory
from rlbench.policies.policy import PolicyData
from rlbench.rollout.collect import collect, valid_steps
from rlbench.rollout.episodes import Episodes, training_metrics
from rlbench.rollout.play import Quota
from rlbench.rollout.shaping import Shaping


class OnPolicy(Driver):
    """An iteration is one round, with all the updates that the learner makes of it."""

    @classmethod
    def check(cls, setup: Setup, settings: OnPolicySettings) -> None:
        registry.implementation("algo", settings.family).check(setup, settings)

    @classmethod
    def workload(cls, setup: Setup, settings: OnPolicySettings) -> Workload:
        return Workload(settings.actors, "algo.actors")

    def __init__(self, context: Context, settings: OnPolicySettings) -> None:
        self.context, self.settings, self.rounds, self.steps = context, settings, 0, 0
        self.learner: Learner = registry.implementation("algo", settings.family)(
            context.setup, settings
        )
        self._before: dict[str, Any] | None = None

    def step(self) -> dict[str, Any]:
        context, seed = self.context, self.context.setup.seed
        digests, played = zip(*context.launcher.map(_play_round, self._calls()), strict=True)
        metrics = training_metrics(Episodes.join(played))
        if valid := [digest for digest in digests if digest is not None]:
            # A save among the updates holds the state from before them, to do the round again.
            self._before, rng = self.learner.state(), seeding.generator(seed, "learn", self.rounds)
            learned = self.learner.learn(valid, rng, lambda: context.pause("", 0.0))
            metrics |= {f"train/{name}": value for name, value in learned.items()}
        self._before, self.rounds = None, self.rounds + 1
        self.steps += metrics["steps"]
        return metrics

    def policy(self) -> PolicyData:
        return self.learner.policy()

    def state(self) -> dict[str, Any]:
        learner = self._before or self.learner.state()
        return {"learner": learner, "rounds": self.rounds, "steps": self.steps}

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state["learner"])
        self.rounds, self.steps = state["rounds"], state["steps"]

    def _calls(self) -> list[tuple[str, tuple[Any, ...]]]:
        context, settings, calls = self.context, self.settings, []
        env = env_factory(context.setup.env.after(self.steps))
        quota = Quota(settings.steps, settings.lanes)
        shared = context.launcher.share((env, context.workers.shaping, self.learner.behaviour()))
        for index in range(settings.actors):
            first = seeding.training_seeds(context.setup.seed, f"actor {index}", self.rounds, 1)
            label = f"Task {index} of round {self.rounds + 1} (episode seeds from {first[0]})"
            calls.append((label, (shared, int(first[0]), quota)))
        return calls


def _play_round(
    shared: tuple[EnvFactory, Shaping, Actor], first_seed: int, quota: Quota
) -> tuple[Any, Episodes]:
    """One actor's digest, or None if no episode stayed finite."""
    env, shaping, actor = shared
    seeds = first_seed + np.arange(quota.steps + quota.lanes)  # enough if each lasts one step
    explorer = actor.explorer(seeding.generator(first_seed, "explore"))
    trajectory, episodes = collect(env, explorer, seeds, shaping, quota)
    valid = valid_steps(trajectory, episodes)
    return actor.digest(valid) if len(valid.steps_left) else None, episodes
