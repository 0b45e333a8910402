"""What the locomotion tasks share: a noisy start, and a reward for speed less a cost of control."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.native.base import check_choice, check_number, draw_per_lane
from rlbench.envs.native.mujoco import robots
from rlbench.envs.native.packed import Outcome, Pack, StagedEnv
from rlbench.envs.native.seats import Starts
from rlbench.envs.weak_motor import Weakness
from rlbench.errors import InputError
from rlbench.kernels.articulated import pipeline
from rlbench.kernels.articulated.pipeline import Dynamics, State
from rlbench.kernels.articulated.spatial import dot
from rlbench.kernels.staged import Mask, Number, clip, select

Range = Sequence[float]


class Stride(NamedTuple):
    """One step of the physics."""

    start: np.ndarray  # the positions before it, with the robot moved to the floor's origin
    distance: Number  # how far the first position has moved
    after: State
    readings: np.ndarray  # of `sense`, which also count from that origin


class Progress(NamedTuple):
    """What a task makes of a stride."""

    distance: Number  # forwards
    extra_reward: Number = 0.0
    terminated: Mask | bool = False
    extra_observation: Sequence[Number] = ()
    memory: Sequence[Number] = ()  # for its next step


@dataclasses.dataclass(eq=False, kw_only=True)
class Locomotion(StagedEnv):
    """A task's fields are its kwargs, with Gymnasium's defaults.

    A lane's state is the positions, the velocities, each motor's strength and the task's memory.
    The strengths are there so that all weaknesses share their code.
    """

    xml_file: str = ""
    frame_skip: int
    ctrl_cost_weight: float
    reset_noise_scale: float
    forward_reward_weight: float = 1.0
    exclude_current_positions_from_observation: bool = True
    weak_motor: int | None = None
    motor_strength: float = 0.0

    max_steps = 1000
    precision = np.float32
    narrow = True
    lanes_per_task = 64
    hidden_positions: ClassVar[int] = 1  # how many tell where on the floor it is
    speed_bound: ClassVar[float] = math.inf  # of the velocities that it observes
    has_normal_speeds: ClassVar[bool] = False  # at the start, or else uniform ones
    memory_size: ClassVar[int] = 0

    def __post_init__(self) -> None:
        constants = self._checked_kwargs()
        self.robot = robots.load(self.xml_file)
        self.model = self.robot.model
        if len(self.model.rest_positions) < 3 or not self.model.motors:
            raise InputError("env.kwargs.xml_file: the task needs three positions and a motor.")
        self._strengths = Weakness.taken_from(constants).strengths(len(self.model.motors))
        super().__init__(self.model, *constants.values())

        low, high = self.robot.source.actuator_ctrlrange.astype(np.float32).T
        self.action_space = self._controls = Box(low, high)
        size = len(self.model.rest_positions) + len(self.model.damping) - self._hidden()
        self.observation_space = Box(-np.inf, np.inf, (size + self.extra_size(),), np.float64)

    @classmethod
    def lacks(cls, kwargs: dict[str, Any]) -> list[str]:
        return super().lacks(kwargs) + robots.load(kwargs.get("xml_file", cls.xml_file)).unsupported

    def _checked_kwargs(self) -> dict[str, Any]:
        """Return the kwargs, each of which can be hashed."""
        check_number("frame_skip", self.frame_skip, 1, 1000)
        check_number("reset_noise_scale", self.reset_noise_scale, 0.0, math.inf)
        kwargs = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.type is float:
                check_number(field.name, value, -math.inf, math.inf)
            elif field.type is bool:
                check_choice(field.name, value, (True, False))
            elif field.type is Range:
                if not isinstance(value, list | tuple) or len(value) != 2:
                    raise InputError(
                        f"env.kwargs.{field.name}: must be [low, high], got {value!r}."
                    )
                for bound in value:
                    check_number(field.name, bound, -math.inf, math.inf)
                value = tuple(value)
            kwargs[field.name] = value
        return kwargs

    def extra_size(self) -> int:
        """Return how many numbers it observes after the velocities. They are 0 at the start."""
        return 0

    def sense(self, dynamics: Dynamics) -> np.ndarray:
        """Return what `judge` needs beyond the state."""
        return np.empty(0)

    def judge(self, pack: Pack, stride: Stride) -> Progress:
        """Return what a step has come to."""
        return Progress(stride.distance)

    def begin(self, seeds: np.ndarray) -> Starts:
        drawn = draw_per_lane(seeds, self._draw_start)
        count = len(self.model.rest_positions)
        speeds = drawn[:, count:].clip(-self.speed_bound, self.speed_bound)
        extra = np.zeros((len(seeds), self.extra_size()))
        observations = np.hstack([drawn[:, self._hidden() : count], speeds, extra])
        strengths = np.tile(self._strengths, (len(seeds), 1))
        memory = np.zeros((len(seeds), self.memory_size))
        return Starts.of(np.hstack([drawn, strengths, memory], dtype=np.float32), observations)

    def _draw_start(self, rng: np.random.Generator) -> np.ndarray:
        """Return the positions and the velocities, from the draws that Gymnasium makes."""
        scale = self.reset_noise_scale
        rest = self.model.rest_positions
        dofs = len(self.model.damping)
        positions = rest + rng.uniform(-scale, scale, len(rest))
        if self.has_normal_speeds:
            return np.concatenate([positions, scale * rng.standard_normal(dofs)])
        return np.concatenate([positions, rng.uniform(-scale, scale, dofs)])

    def move(self, pack: Pack) -> Outcome:
        model = self.model
        sizes = len(model.rest_positions), len(model.damping), len(model.motors)
        positions, velocities, strengths, _ = np.split(pack.state.copy(), np.cumsum(sizes))
        action = np.array(
            list(map(_weakened, pack.action, strengths, self._controls.low, self._controls.high))
        )

        # Each step begins at the floor's origin, so float32 stays as exact far from the start.
        travelled = np.zeros(len(positions), dtype=object)
        level = model.level_coordinates()
        travelled[level] = positions[level]
        positions[level] = 0.0
        before = State(positions, velocities)
        after, readings = pipeline.simulate(
            model, before, action, self.frame_skip, pack.taken, self.sense
        )
        distance = after.positions[0] - positions[0]
        after = State(after.positions + travelled, after.velocities)
        progress = self.judge(pack, Stride(positions, distance, after, readings))

        speed = progress.distance / (model.timestep * self.frame_skip)
        reward = self.forward_reward_weight * speed + progress.extra_reward
        reward -= self.ctrl_cost_weight * dot(action, action)
        total = after.velocities.sum()
        speeds = [clip(speed, -self.speed_bound, self.speed_bound) for speed in after.velocities]
        places = after.positions[self._hidden() :]
        return Outcome(
            state=[*after.positions, *after.velocities, *strengths, *progress.memory],
            observation=[*places, *speeds, *progress.extra_observation],
            reward=reward + (total - total),  # NaN, unless the velocities are finite
            terminated=progress.terminated,
        )

    def _hidden(self) -> int:
        return self.hidden_positions if self.exclude_current_positions_from_observation else 0


def _weakened(action: Number, strength: Number, low: float, high: float) -> Number:
    return select(strength < 1, clip(action, float(low), float(high)) * strength, action)
