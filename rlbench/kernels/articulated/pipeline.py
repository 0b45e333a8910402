"""The stages of a step in their order, and the two integrators."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlbench.kernels import staged
from rlbench.kernels.articulated import forces, kinematics, rotations
from rlbench.kernels.articulated.elimination import Elimination, Load
from rlbench.kernels.articulated.kinematics import Base, Frame
from rlbench.kernels.articulated.model import Model
from rlbench.kernels.articulated.solver import Solver
from rlbench.kernels.staged import Flag, Kept, Mask, Memory, Number, Variable

# The classic Runge-Kutta method: each stage's weight, and how far its rates carry the next stage.
RK4_WEIGHTS = (1 / 6, 1 / 3, 1 / 3, 1 / 6)
RK4_REACHES = (1 / 2, 1 / 2, 1.0, 0.0)


class State(NamedTuple):
    """MuJoCo's `qpos` and `qvel`."""

    positions: np.ndarray
    velocities: np.ndarray


class Dynamics(NamedTuple):
    """What the stages have found out about one state."""

    model: Model
    base: Base
    frames: list[Frame]
    inertias: list[np.ndarray]
    solver: Solver
    accelerations: np.ndarray

    def contact_wrenches(self) -> np.ndarray:
        """Return MuJoCo's `cfrc_ext`: the wrench on each body, about the robot's centre of mass."""
        bodies = self.model.bodies
        moment = sum(self.frames[body.link].point(body.centre) * body.mass for body in bodies)
        centre = np.asarray(moment) / sum(body.mass for body in bodies)
        wrenches = self.solver.contact_wrenches(self.accelerations, centre)
        in_world: np.ndarray = wrenches.reshape(-1, 2, 3) @ self.base.rotation.T
        return in_world.reshape(-1, 6)


Evaluate = Callable[[State, Flag], Dynamics]  # The flag says whether no other state will follow.


def forward(model: Model, solver: Solver, state: State, motors: np.ndarray) -> Dynamics:
    """Take a state through the stages, to its accelerations."""
    positions, velocities = state
    base, frames = kinematics.frames_of(model, positions)
    motions = kinematics.motions_of(model, frames, velocities)
    solver.detect(positions, velocities, base, frames, motions)

    inertias = list(map(forces.inertia_of, model.links, frames))
    wrenches = forces.bias_wrenches(model, base, frames, inertias, motions, velocities)
    for body in model.bodies:
        if body.mass and (model.density or model.viscosity):
            fluid = forces.fluid_wrench(model, body, frames[body.link], motions[body.link])
            wrenches[body.link] = wrenches[body.link] + fluid
    on_joints = forces.joint_forces(model, positions, velocities, motors)

    accelerations = solver.solve(list(map(Load, inertias, wrenches)), on_joints)
    return Dynamics(model, base, frames, inertias, solver, accelerations)


def simulate(
    model: Model,
    state: State,
    controls: np.ndarray,
    steps: int,
    taken: Mask,
    sense: Callable[[Dynamics], np.ndarray] = lambda dynamics: np.empty(0),
) -> tuple[State, np.ndarray]:
    """Take so many steps in the lanes that are taken. Return the state, and what `sense` reads.

    It reads the last state that went through the stages, as MuJoCo's `mjData` shows it. That is a
    little earlier than the state that is returned.
    """
    solver = Solver(model, taken)
    motors = forces.motor_forces(model, controls)
    readings: list[Kept] = []

    def dynamics_of(state: State, is_last: Flag) -> Dynamics:
        dynamics = forward(model, solver, state, motors)
        with staged.when(is_last):
            readings.append(Kept(sense(dynamics)))
        return dynamics

    integrate = _euler if model.integrator == "euler" else _runge_kutta
    positions = Variable(normalised(model, state.positions), in_memory=True)
    velocities = Variable(state.velocities, in_memory=True)
    for step in staged.loop(steps):
        before = State(positions.get(), velocities.get())
        after = integrate(model, before, dynamics_of, ~(step < steps - 1))
        positions.set(normalised(model, after.positions))
        velocities.set(after.velocities)
    return State(positions.get(), velocities.get()), readings[0].get()


def _euler(model: Model, start: State, dynamics_of: Evaluate, is_last: Flag) -> State:
    """Take a semi-implicit Euler step, in which the dampers feel the new velocities."""
    dynamics = dynamics_of(start, is_last)
    accelerations = dynamics.accelerations
    if model.damping.any():
        drag = model.timestep * model.damping
        loads = [Load(inertia, np.zeros(6)) for inertia in dynamics.inertias]
        armature = model.armature + drag
        damped = Elimination(model, dynamics.frames, loads, armature, drag * accelerations)
        accelerations = accelerations - damped.accelerations().joints
    velocities = start.velocities + accelerations * model.timestep
    return State(_moved(model, start.positions, velocities, model.timestep), velocities)


def _runge_kutta(model: Model, start: State, dynamics_of: Evaluate, is_last: Flag) -> State:
    """Take a step of RK4. Its stages are a loop, so their code is written only once."""
    weights = Memory.scratch(4)
    weights.write(RK4_WEIGHTS)
    reaches = Memory.scratch(4)
    reaches.write(np.multiply(RK4_REACHES, model.timestep))
    positions = Variable(start.positions, in_memory=True)
    velocities = Variable(start.velocities, in_memory=True)
    mean_velocities = Variable(np.zeros(len(start.velocities)), in_memory=True)
    mean_accelerations = Variable(np.zeros(len(start.velocities)), in_memory=True)

    for stage in staged.loop(4):
        trial = State(positions.get(), velocities.get())
        accelerations = dynamics_of(trial, is_last & ~(stage < 3)).accelerations
        rates = velocities.get()
        mean_velocities.set(mean_velocities.get() + rates * weights[stage])
        mean_accelerations.set(mean_accelerations.get() + accelerations * weights[stage])
        positions.set(_moved(model, start.positions, rates, reaches[stage]))
        velocities.set(start.velocities + accelerations * reaches[stage])
    return State(
        _moved(model, start.positions, mean_velocities.get(), model.timestep),
        start.velocities + mean_accelerations.get() * model.timestep,
    )


def _moved(model: Model, positions: np.ndarray, velocities: np.ndarray, time: Number) -> np.ndarray:
    """Return the positions after some time at these velocities."""
    moved = []
    for link in model.links:
        own = positions[link.joint.coordinate :]
        change = velocities[link.joint.dofs] * time
        if link.joint.kind == "free":
            moved += [*(own[:3] + change[:3]), *rotations.turned(own[3:7], change[3:])]
        else:
            moved.append(own[0] + change[0])
    return np.array(moved, dtype=object)


def normalised(model: Model, positions: np.ndarray) -> np.ndarray:
    """Return the positions with a unit quaternion, if the root's joint is free."""
    if model.links[0].joint.kind != "free":
        return positions
    return np.concatenate([positions[:3], rotations.normalised(positions[3:7]), positions[7:]])
