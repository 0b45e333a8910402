"""What the walkers and the landers share: one world for each lane, and a terrain for each seed."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rlbench.envs.batch import Snapshot, Step
from rlbench.envs.native.base import NativeEnv, as_bytes, as_records
from rlbench.kernels.rigid.machine import Effort
from rlbench.kernels.rigid.state import WORLD
from rlbench.kernels.rigid.world import Worlds

SCALE = 30.0  # Gymnasium gives lengths in pixels, of which this many make a metre
FPS = 50


class Beginning(NamedTuple):
    """The part of an episode that is drawn at its start."""

    terrain: np.ndarray
    nudge: tuple[float, float]  # N, on the hull in the first step
    state: np.ndarray  # one record


class RigidEnv(NativeEnv):
    """A task whose step is: apply the actions, step the worlds, then observe and score them."""

    hull: int  # its index among the bodies
    effort: Effort
    idle: np.ndarray  # the action that does nothing
    worlds: Worlds
    state: np.ndarray  # what the task keeps of each lane, beside its world
    seeds: np.ndarray  # of each lane's episode
    terrain_of: np.ndarray  # each lane's row among the worlds' terrains

    @abstractmethod
    def assemble(self) -> tuple[np.ndarray, np.ndarray]:
        """The machine, and a world in which it is about to begin. Neither will be changed."""

    @abstractmethod
    def draw(self, seed: int) -> Beginning:
        """What a seed decides. It will not be changed."""

    @abstractmethod
    def act(self, actions: np.ndarray, lanes: np.ndarray) -> None:
        """Set the motors or fire the engines."""

    @abstractmethod
    def observe(self, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The observations and rewards, and which episodes have ended."""

    def start(self, seeds: np.ndarray) -> np.ndarray:
        distinct, index = np.unique(seeds, return_inverse=True)
        terrains, nudges, states = zip(*map(self.draw, distinct.tolist()), strict=True)
        (machine, world), lanes = self.assemble(), np.arange(len(distinct))
        machine, worlds = _join([machine]), _join([world] * len(lanes))
        worlds["terrain"], velocity = lanes, worlds["bodies"]["velocity"][:, self.hull]
        per_newton = machine["shapes"]["inverse_mass"][0, self.hull] / FPS
        velocity["x"], velocity["y"] = per_newton * np.array(nudges).T
        self.worlds, self.state = Worlds(machine, _join(terrains), worlds, lanes), _join(states)
        self.worlds.set_down()

        # Gymnasium's reset takes one idle step, which snaps the legs into place. Every episode
        # begins with it, so a policy could lean on any error there: it gets the full effort.
        self.act(np.repeat(self.idle[None], len(lanes), axis=0), lanes)
        self.worlds.step(lanes)
        observations: np.ndarray = self.observe(lanes)[0][index]
        machine["effort"] = self.effort
        self.worlds = Worlds(machine, self.worlds.terrains, self.worlds.read(lanes), index)
        self.state = self.state[index]
        self.seeds = seeds.copy()
        self.terrain_of = index
        return observations

    def adopt(self, lanes: np.ndarray, fresh: Self) -> None:
        """The new terrains take rows that no other lane stands on, and more rows if need be."""
        old, new = self.worlds.terrains, fresh.worlds.terrains
        kept = np.delete(self.terrain_of, lanes)
        rows = np.setdiff1d(np.arange(len(old) + len(new)), kept)[: len(new)]
        if rows[-1] >= len(old):
            self.worlds.terrains = _join([old, old, new])
        as_bytes(self.worlds.terrains)[rows] = as_bytes(new)
        worlds = fresh.worlds.read(np.arange(len(lanes)))
        worlds["terrain"] = self.terrain_of[lanes] = rows[fresh.terrain_of]
        self.worlds.write(lanes, worlds)
        self.state[lanes] = fresh.state
        self.seeds[lanes] = fresh.seeds

    def save_lanes(self) -> Snapshot:
        """The terrains are left out, since the seeds give them again."""
        return {
            "seeds": self.seeds.copy(),
            "worlds": as_bytes(self.worlds.read(np.arange(len(self.seeds)))),
            "state": as_bytes(self.state).copy(),
        }

    def load_lanes(self, snapshot: Snapshot) -> None:
        self.seeds = snapshot["seeds"].copy()
        distinct, self.terrain_of = np.unique(self.seeds, return_inverse=True)
        terrains, _, states = zip(*map(self.draw, distinct.tolist()), strict=True)
        machine = _join([self.assemble()[0]])
        machine["effort"] = self.effort
        worlds = as_records(snapshot["worlds"].copy(), WORLD)
        worlds["terrain"] = self.terrain_of
        self.worlds = Worlds(machine, _join(terrains), worlds, np.arange(len(worlds)))
        self.state = as_records(snapshot["state"].copy(), states[0].dtype)

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        self.act(actions, lanes)
        self.worlds.step(lanes)
        return Step(*self.observe(lanes), self.out_of_time(lanes))


def _join(parts: Sequence[np.ndarray]) -> np.ndarray:
    return as_records(np.concatenate([as_bytes(part) for part in parts]), parts[0].dtype)
