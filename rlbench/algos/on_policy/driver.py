"""The one driver of on-policy learners: actors play a round on the launcher, and then it learns."""

from typing import Any

from rlbench import registry, seeding
from rlbench.algos.algorithm import Context, Driver, Setup
from rlbench.algos.on_policy.learner import Learner
from rlbench.algos.on_policy.settings import OnPolicySettings
from rlbench.algos.workload import Workload
from rlbench.policies.policy import PolicyData
from rlbench.rollout.actors import RoundSize
from rlbench.rollout.episodes import Episodes, round_metrics


class OnPolicy(Driver):
    """An iteration is one round, with all the updates that the learner makes of it."""

    @classmethod
    def check(cls, setup: Setup, settings: OnPolicySettings) -> None:
        registry.implementation("algo", settings.family).check(setup, settings)

    @classmethod
    def idle_keys(cls, setup: Setup, settings: OnPolicySettings) -> dict[str, str]:
        learner: type[Learner] = registry.implementation("algo", settings.family)
        return learner.idle_keys(setup, settings)

    @classmethod
    def workload(cls, setup: Setup, settings: OnPolicySettings) -> Workload:
        return Workload(settings.actors, "algo.actors")

    def __init__(self, context: Context, settings: OnPolicySettings) -> None:
        self.context = context
        self.size = RoundSize(settings.actors, settings.lanes, settings.steps)
        self.actors = context.actors()
        self.learner: Learner = registry.implementation("algo", settings.family)(
            context.setup, settings
        )
        self.rounds = 0
        self._before_round: dict[str, Any] | None = None

    def step(self) -> dict[str, Any]:
        # A save among the updates holds the state from before the round, which is then done again.
        self._before_round = self.state()
        started = self.actors.start(self.rounds, self.learner.behaviour(), self.size)
        played = self.actors.finish(started)
        episodes = Episodes.join([own.episodes for own in played])
        metrics = round_metrics(episodes, sum(own.steps for own in played))

        if digests := [own.digest for own in played if own.digest is not None]:
            rng = seeding.generator(self.context.setup.seed, "learn", self.rounds)
            learned = self.learner.learn(digests, rng, lambda: self.context.pause("", 0.0))
            metrics |= {f"train/{name}": value for name, value in learned.items()}

        self._before_round = None
        self.rounds += 1
        return metrics

    def policy(self) -> PolicyData:
        return self.learner.policy()

    def state(self) -> dict[str, Any]:
        return self._before_round or {
            "learner": self.learner.state(),
            "actors": self.actors.state(),
            "rounds": self.rounds,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state["learner"])
        self.actors.restore(state["actors"])
        self.rounds = state["rounds"]
