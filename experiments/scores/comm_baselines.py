"""Scripted scores on the test episodes, to hold the communicating agents against."""

from collections.abc import Callable
from typing import Any

import numpy as np

from experiments import tables
from rlbench import seeding
from rlbench.config.compose import compose
from rlbench.envs.factory import env_factory
from rlbench.envs.native.gathering import MOVES, SCALE
from rlbench.envs.native.riddles import Switch
from rlbench.envs.native.traffic import LEVELS, NONE, Traffic
from rlbench.envs.settings import EnvSettings
from rlbench.policies.policy import Decision, Policy
from rlbench.rollout.episodes import summarise
from rlbench.rollout.play import play

Script = Callable[[np.ndarray], np.ndarray]  # from a team's features to its actions


class Scripted(Policy):
    """A team that acts by a rule."""

    def __init__(self, script: Script) -> None:
        self.script = script

    def start(self, members: np.ndarray) -> None:
        pass

    def act(self, observations: Any, lanes: np.ndarray) -> Decision:
        return Decision(self.script(observations["features"]))


def scripted(env: EnvSettings, script: Script, episodes: int) -> float:
    played = play(env_factory(env), Scripted(script), seeding.test_seeds(episodes))
    return float(played.returns.mean())


def nearest_apple() -> Script:
    """Ties are broken at random, and the second agent gives way to the first."""
    rng = np.random.default_rng(0)

    def script(features: np.ndarray) -> np.ndarray:
        apples = features[..., 4:].reshape(*features.shape[:2], -1, 1, 3)
        left = abs(apples[..., 1:] * SCALE - MOVES).sum(-1) + 100 * (apples[..., 0] < 1)
        costs = left.min(axis=2) + 0.1 * rng.random((*features.shape[:2], 4))
        first = costs[:, 0].argmin(-1)
        gap = (features[:, 0, 2:4] - features[:, 0, :2]) * SCALE - MOVES[first]
        blocked = (gap[:, None] == MOVES).all(-1)  # the second agent's moves are turned
        return np.stack([first, (costs[:, 1] + 1000 * blocked).argmin(-1)], axis=1)

    return script


def listener(knows_goal: bool) -> Script:
    """It steers for the goal's landmark, or else for the middle of all three."""

    def script(features: np.ndarray) -> np.ndarray:
        speed, landmarks = features[:, 1, :2], features[:, 1, 2:8].reshape(-1, 3, 2)
        goal = landmarks[np.arange(len(features)), features[:, 0, :3].argmax(axis=1)]
        miss = (goal if knows_goal else landmarks.mean(axis=1)) - 0.3 * speed
        moves = np.stack(
            [np.full(len(miss), 0.08), -miss[:, 0], miss[:, 0], -miss[:, 1], miss[:, 1]]
        )
        return np.stack([np.zeros(len(miss), int), moves.argmax(axis=0)], axis=1)

    return script


def giving_way(world: Traffic) -> Script:
    """It sees every car. Of two that would meet, the one that has come further goes."""

    def script(features: np.ndarray) -> np.ndarray:
        routes = world.routes[features[..., 3 : 3 + len(world.routes)].argmax(-1)]
        here = world.road[features[..., 3 + len(world.routes) :].argmax(-1)]
        travelled, driving = (routes == here[..., None]).argmax(-1), features.any(-1)
        ahead = np.take_along_axis(routes, travelled[..., None] + 1, axis=-1)[..., 0]
        # A car on an entry goes first, since the next one may arrive on top of it.
        rank = np.where(travelled, travelled, 1000) * 100 + np.arange(features.shape[1])
        waits = np.zeros_like(driving)
        for _ in range(features.shape[1]):
            cells = np.where(driving, np.where(waits, here, ahead), NONE)
            rank = np.where(waits, np.inf, rank)
            meets = (cells[..., None] == cells[:, None]) & (cells[..., None] != NONE)
            waits |= (meets & (rank[:, None] > rank[..., None])).any(-1)
        return waits.astype(int)

    return script


def main() -> None:
    gathering, listening = (
        compose(["algo=commdqn", f"env={name}"]).settings.env
        for name in ("gathering", "speaker_listener")
    )
    scores = {
        "gathering, walk to the nearest apple": scripted(gathering, nearest_apple(), 100),
        "speaker_listener, listener that ignores the goal": scripted(
            listening, listener(False), 100
        ),
        "speaker_listener, listener that knows the goal": scripted(listening, listener(True), 100),
    }
    for agents in (3, 4):
        switch = Switch(agents)
        switch.reset(seeding.test_seeds(1000))
        scores[f"switch with {agents} agents, oracle"] = float(switch.oracle().mean())
    for level in LEVELS:
        env = compose(["algo=commppo", "env=traffic", f"env.kwargs.level={level}"]).settings.env
        driver = Scripted(giving_way(Traffic(level)))
        played = summarise(play(env_factory(env), driver, seeding.test_seeds(1000)))
        for name in ("success_rate", "cars_passed"):
            scores[f"traffic {level}, give way: {name.replace('_', ' ')}"] = played[name]
    for name, score in scores.items():
        tables.store("comm_baselines", {"baseline": name, "return_mean": score}, "baseline")


if __name__ == "__main__":
    main()
