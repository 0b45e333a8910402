"""Playing the rounds of an off-policy learner: so many steps, or so many whole episodes."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context
from rlbench.algos.off_policy.experience import Actor, Experience, gather
from rlbench.algos.off_policy.settings import Schedule
from rlbench.algos.off_policy.whole_episodes import WholeEpisodes
from rlbench.launchers.launcher import Task
from rlbench.policies.policy import Policy
from rlbench.rollout.actors import Round, RoundSize
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.evaluate import task_label

LONGEST_HELD = 1000  # steps of an endless episode that are taken for a whole one


class Collected(NamedTuple):
    """What a round has brought."""

    experiences: list[Experience]
    episodes: Episodes  # that have ended in it


class Rounds(ABC):
    """Hands rounds out to the launcher, and takes them in, in the same order."""

    overlap: bool  # whether a round may start before the last one has been taken in

    @abstractmethod
    def start(self, number: int, actor: Actor) -> Any:
        """Return a handle for `finish`."""

    @abstractmethod
    def finish(self, started: Any) -> Collected: ...

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:  # noqa: B027
        """An empty state is that of rounds which are yet to begin."""


class EpisodeRounds(Rounds):
    """Each round plays new episodes to their end."""

    overlap = True

    def __init__(self, context: Context, actors: int, episodes: int) -> None:
        self.context = context
        self.actors = actors
        self.episodes = episodes

    def start(self, number: int, actor: Actor) -> list[Task]:
        launcher, setup = self.context.launcher, self.context.setup
        seeds = seeding.training_seeds(setup.seed, "round", number, self.episodes)
        size = self.episodes // self.actors if self.actors else self.context.workers.lanes_per_task
        shaping = actor.shaping
        if setup.info.max_steps is None:
            shaping = shaping.bounded(setup.info.cutoff)
        shared = launcher.share(actor)
        tasks = []
        for index, part in enumerate(np.split(seeds, range(size, len(seeds), size))):
            label = task_label(f"round {number + 1}", index, part)
            tasks.append(launcher.submit(label, gather, shared, part, shaping))
        return tasks

    def finish(self, started: list[Task]) -> Collected:
        results = [self.context.launcher.result(task) for task in started]
        experiences = [Experience(*experience) for experience, _ in results]
        return Collected(experiences, Episodes.join([episodes for _, episodes in results]))


class StepRounds(Rounds):
    """Each round takes the same number of steps, in lanes that live on."""

    overlap = False

    def __init__(self, context: Context, size: RoundSize, whole_episodes: bool) -> None:
        self.actors = context.actors()
        self.size = size
        longest = context.setup.info.max_steps or LONGEST_HELD
        self.whole = WholeEpisodes(longest) if whole_episodes else None

    def start(self, number: int, actor: Actor) -> tuple[Round, Actor]:
        behaviour = _Undigested(actor) if self.whole else actor
        return self.actors.start(number, behaviour, self.size), actor

    def finish(self, started: tuple[Round, Actor]) -> Collected:
        handed_out, actor = started
        played = self.actors.finish(handed_out)
        experiences = []
        for own in played:
            digest = own.digest
            if self.whole and digest is not None:
                complete = self.whole.add(Trajectory(*digest))
                digest = complete and actor.digest(complete)
            experiences.append(Experience(own.steps, *(digest or ())))
        return Collected(experiences, Episodes.join([own.episodes for own in played]))

    def state(self) -> dict[str, Any]:
        return {"actors": self.actors.state(), "held": self.whole and self.whole.state()}

    def restore(self, state: dict[str, Any]) -> None:
        if state:
            self.actors.restore(state["actors"])
        if state and self.whole:
            self.whole.restore(state["held"])


class _Undigested(NamedTuple):
    """Plays as an actor does, and brings the steps back as they are."""

    actor: Actor

    def explorer(self, rng: np.random.Generator) -> Policy:
        return self.actor.explorer(rng)

    def digest(self, trajectory: Trajectory) -> Trajectory:
        return trajectory


def make_rounds(context: Context, schedule: Schedule, first_actor: int = 0) -> Rounds:
    if schedule.episodes is not None:
        episodes = schedule.episodes * (schedule.actors or 1)
        return EpisodeRounds(context, schedule.actors, episodes)
    size = RoundSize(schedule.actors or 1, schedule.lanes, schedule.steps, first_actor)
    return StepRounds(context, size, schedule.whole_episodes)


def prefixed(metrics: dict[str, float]) -> dict[str, Any]:
    return {f"train/{name}": value for name, value in metrics.items()}
