"""What the walkers and the landers share: a world in each seat, and how an episode begins."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rlbench.envs.native.base import as_bytes, as_records
from rlbench.envs.native.packed import PackedEnv
from rlbench.envs.native.seats import Seats, Starts
from rlbench.kernels import simd, staged
from rlbench.kernels.calls import Call
from rlbench.kernels.records import record
from rlbench.kernels.rigid import world as rigid
from rlbench.kernels.rigid.machine import Effort, Hinge, Part, assemble, at_rest
from rlbench.kernels.rigid.scene import Scene
from rlbench.kernels.rigid.state import Ref
from rlbench.kernels.rigid.terrain import Ground
from rlbench.kernels.staged import Index, Mask, Memory, Number, select

SCALE = 30.0  # Gymnasium gives lengths in pixels, of which this many make a metre
FPS = 50

_NOTHING = record("unused")


class Beginning(NamedTuple):
    """The part of an episode that is drawn at its start."""

    terrain: np.ndarray
    nudge: tuple[float, float]  # N, on the hull in the first step
    own: np.ndarray | None = None  # the world's field of that name


class Verdict(NamedTuple):
    """What a step comes to."""

    observation: Sequence[Number]
    potential: Number  # The reward is its rise, less the action's cost.
    ended: Mask
    final_reward: Number  # which replaces the reward where it is not 0


class Task:
    """A machine on a kind of ground, and its compiled step: act, move the worlds, and observe."""

    def __init__(
        self,
        parts: Sequence[Part],
        hinges: Sequence[Hinge],
        ground: Ground,
        *,
        split_motors: bool,
        action_size: int,
        act: Callable[[Scene, Ref, Memory, Memory], Number],
        observe: Callable[[Scene, Index], Verdict],
        own: np.dtype = _NOTHING,
    ) -> None:
        """`act` takes a pack of worlds, their actions and the options, and returns the cost.

        `observe` takes a pack's index. `own` lays out what a world keeps for these two.
        """
        machine = assemble(parts, hinges, split_motors)
        self.solver = rigid.Solver(machine, ground, score=record("potential cost"), own=own)
        self.at_rest = at_rest(self.solver.layout, parts, hinges)
        self._action_size = action_size
        self._act = act
        self._observe = observe

    @functools.cached_property
    def step(self) -> staged.Stages:
        """The whole step, which is compiled on first use."""
        act = self.solver.build(self._act_in_all, "f4", "f4")
        observe = self.solver.build(self._observe_all, "f4", "f4", "f4", "f8", "f4", narrow=True)
        return staged.Stages([act, *self.solver.step, observe])

    def _act_in_all(self, scene: Scene, options: Memory, actions: Memory) -> None:
        for pack in scene.packs():
            world = scene.worlds[pack]
            action = actions.at(pack * self._action_size)
            world.score.cost = self._act(scene, world, action, options)

    def _observe_all(self, scene: Scene, *memories: Memory) -> None:
        observations, rewards, terminated = memories[2:]
        for pack in scene.packs():
            observation, potential, ended, final_reward = self._observe(scene, pack)
            observations.at(pack * len(observation)).write(observation)
            score = scene.worlds[pack].score
            reward = potential - score.potential - score.cost
            score.potential = potential
            valid = abs(reward) < np.inf
            rewards[pack] = select(
                valid, select(abs(final_reward) > 0, final_reward, reward), np.nan
            )
            terminated[pack] = ended | ~valid


class RigidEnv(PackedEnv):
    """A simulator whose seats each hold a whole world, with its terrain."""

    seats_at_once = 256  # The more there are, the fuller are the solver's shared packs.
    hull: int  # its index among the bodies
    effort: Effort
    gravity: float
    options: Sequence[float]  # what the task's `act` may read, and needs no new build

    @abstractmethod
    def task(self) -> Task:
        """Return the task, which simulators of one kind share."""

    @abstractmethod
    def draw(self, seed: int) -> Beginning:
        """Return what a seed decides. It will not be changed."""

    def begin(self, seeds: np.ndarray) -> Starts:
        task = self.task()
        terrains, nudges, owns = zip(*map(self.draw, seeds.tolist()), strict=True)
        worlds = _join([task.at_rest] * len(seeds))
        worlds["terrain"] = _join(terrains)
        if owns[0] is not None:
            worlds["own"] = _join(owns)
        velocity = worlds["bodies"]["velocity"][:, self.hull]
        per_newton = task.solver.machine.shapes[self.hull].inverse_mass / FPS
        velocity["x"], velocity["y"] = per_newton * np.array(nudges).T
        seats = self._set_down(worlds)
        # Gymnasium's reset takes one idle step, which snaps the legs into place. Every episode
        # begins with it, so a policy could lean on any error there: it gets the full effort.
        self._bind(seats, Effort())(len(seeds))
        return seats.read(np.arange(len(seeds)))

    def bind(self, seats: Seats) -> Call:
        return self._bind(seats, self.effort)

    def worlds(self, lanes: np.ndarray) -> np.ndarray:
        """Return a copy of these lanes' worlds, as NumPy records."""
        words = self.seats.read(self._places[lanes]).state[..., 0]
        return as_records(words, self.task().solver.layout)

    def set_worlds(self, lanes: np.ndarray, worlds: np.ndarray) -> None:
        """Give these lanes worlds, whose bodies may have been moved."""
        state = self._set_down(worlds.copy()).read(np.arange(len(lanes))).state
        places = self._places[lanes]
        self.seats.write(places, self.seats.read(places)._replace(state=state))

    def _set_down(self, worlds: np.ndarray) -> Seats:
        """Return new seats that hold these worlds, ready for a step."""
        rigid.lift(worlds)
        observations = np.zeros((len(worlds), *(self.observation_space.shape or ())))
        starts = Starts.of(as_bytes(worlds).view(np.int32), observations)
        seats = self.make_seats(len(worlds), starts)
        seats.write(np.arange(len(worlds)), starts)
        self.task().solver.set_down.bind(*self._scene(seats, Effort()))(len(worlds))
        return seats

    def _bind(self, seats: Seats, effort: Effort) -> Call:
        options = np.repeat(np.array(self.options, np.float32), simd.WIDTH)
        results = seats.observations, seats.rewards, seats.terminated
        return self.task().step.bind(*self._scene(seats, effort), options, seats.actions, *results)

    def _scene(self, seats: Seats, effort: Effort) -> tuple[np.ndarray, ...]:
        return seats.state.view(np.float32), rigid.settings(self.gravity, effort), self._shared

    @functools.cached_property
    def _shared(self) -> np.ndarray:
        return self.task().solver.shared()


def _join(parts: Sequence[np.ndarray]) -> np.ndarray:
    return as_records(np.concatenate([as_bytes(part) for part in parts]), parts[0].dtype)
