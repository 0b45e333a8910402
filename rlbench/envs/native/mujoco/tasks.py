"""Gymnasium's HalfCheetah-v5, Swimmer-v5, Walker2d-v5, Hopper-v5 and Ant-v5."""

import math
from dataclasses import dataclass

import numpy as np

from rlbench.envs.native.mujoco.locomotion import Locomotion, Progress, Range, Stride
from rlbench.envs.native.packed import Pack
from rlbench.errors import InputError
from rlbench.kernels.articulated import kinematics, pipeline
from rlbench.kernels.articulated.kinematics import Base, Frame
from rlbench.kernels.articulated.pipeline import Dynamics, State
from rlbench.kernels.articulated.spatial import dot, vector
from rlbench.kernels.staged import Mask, Number, clip, select


@dataclass(eq=False, kw_only=True)
class HalfCheetah(Locomotion):
    """A cat's outline on two legs, which cannot fall out of its plane."""

    xml_file: str = "half_cheetah.xml"
    frame_skip: int = 5
    ctrl_cost_weight: float = 0.1
    reset_noise_scale: float = 0.1

    has_normal_speeds = True


@dataclass(eq=False, kw_only=True)
class Swimmer(Locomotion):
    """Three links in a thick fluid."""

    xml_file: str = "swimmer.xml"
    frame_skip: int = 4
    ctrl_cost_weight: float = 1e-4
    reset_noise_scale: float = 0.1

    narrow = False  # It has no contacts to skip.
    hidden_positions = 2


@dataclass(eq=False, kw_only=True)
class Walker2d(Locomotion):
    """Two legs in a plane, which are paid for each step that they stay upright."""

    xml_file: str = "walker2d_v5.xml"
    frame_skip: int = 4
    ctrl_cost_weight: float = 1e-3
    reset_noise_scale: float = 5e-3
    healthy_reward: float = 1.0
    terminate_when_unhealthy: bool = True
    healthy_z_range: Range = (0.8, 2.0)
    healthy_angle_range: Range = (-1.0, 1.0)

    speed_bound = 10.0

    def is_healthy(self, state: State) -> Mask:
        """Return the lanes in which it has not fallen."""
        height, angle = state.positions[1:3]
        return _within(height, self.healthy_z_range) & _within(angle, self.healthy_angle_range)

    def judge(self, pack: Pack, stride: Stride) -> Progress:
        healthy = self.is_healthy(stride.after)
        return Progress(
            distance=stride.distance,
            extra_reward=select(healthy, self.healthy_reward, 0.0),
            terminated=~healthy & self.terminate_when_unhealthy,
        )


@dataclass(eq=False, kw_only=True)
class Hopper(Walker2d):
    """One leg in a plane."""

    xml_file: str = "hopper.xml"
    healthy_z_range: Range = (0.7, math.inf)
    healthy_angle_range: Range = (-0.2, 0.2)
    healthy_state_range: Range = (-100.0, 100.0)

    def is_healthy(self, state: State) -> Mask:
        healthy = super().is_healthy(state)
        for number in (*state.positions[2:], *state.velocities):
            healthy &= _within(number, self.healthy_state_range)
        return healthy


@dataclass(eq=False, kw_only=True)
class Ant(Locomotion):
    """Four legs in space. It also observes, and pays for, the contacts' wrench on each body.

    Gymnasium takes its speed from the main body's `xpos`, which trails the state by a part of a
    timestep. So the task remembers how far that was ahead of the first position.
    """

    xml_file: str = "ant.xml"
    frame_skip: int = 5
    ctrl_cost_weight: float = 0.5
    reset_noise_scale: float = 0.1
    contact_cost_weight: float = 5e-4
    contact_force_range: Range = (-1.0, 1.0)
    include_cfrc_ext_in_observation: bool = True
    healthy_reward: float = 1.0
    terminate_when_unhealthy: bool = True
    healthy_z_range: Range = (0.2, 1.0)
    main_body: int | str = 1

    hidden_positions = 2
    has_normal_speeds = True
    memory_size = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            index = self.robot.source.body(self.main_body).id
        except (KeyError, IndexError, TypeError):
            index = 0
        if not index:
            raise InputError(f"env.kwargs.main_body: the robot has no body {self.main_body!r}.")
        self._main_body = self.model.bodies[index - 1]

    def extra_size(self) -> int:
        return 6 * len(self.model.bodies) if self.include_cfrc_ext_in_observation else 0

    def sense(self, dynamics: Dynamics) -> np.ndarray:
        return vector(
            self._main_x(dynamics.base, dynamics.frames), *dynamics.contact_wrenches().ravel()
        )

    def judge(self, pack: Pack, stride: Stride) -> Progress:
        x, *wrenches = stride.readings
        start = kinematics.frames_of(self.model, pipeline.normalised(self.model, stride.start))
        last_x = select(pack.age > 0, stride.start[0] + pack.state[-1], self._main_x(*start))

        clipped = vector(*(clip(number, *self.contact_force_range) for number in wrenches))
        of_the_world = 6 * clip(0.0, *self.contact_force_range) ** 2
        contact_cost = self.contact_cost_weight * dot(clipped, clipped, plus=of_the_world)
        low, high = self.healthy_z_range
        height = stride.after.positions[2]
        healthy = (height >= low) & (height <= high)
        return Progress(
            distance=x - last_x,
            extra_reward=select(healthy, self.healthy_reward, 0.0) - contact_cost,
            terminated=~healthy & self.terminate_when_unhealthy,
            extra_observation=list(clipped[: self.extra_size()]),
            memory=[x - (stride.start[0] + stride.distance)],
        )

    def _main_x(self, base: Base, frames: list[Frame]) -> Number:
        body = self._main_body
        return base.in_world(frames[body.link].point(body.position))[0]


def _within(number: Number, bounds: Range) -> Mask:
    within: Mask = (number > bounds[0]) & (number < bounds[1])
    return within
