"""The links' inertia, and every force that is not a constraint's."""

import math

import numpy as np

from rlbench.kernels.articulated.kinematics import Base, Frame
from rlbench.kernels.articulated.model import WORLD, Body, Link, Model
from rlbench.kernels.articulated.spatial import (
    ZERO,
    add_outer,
    cross,
    cross_matrix,
    dot,
    join,
    join_inertia,
    motion_at,
    vector,
    wrench_from,
)
from rlbench.kernels.staged import clip


def inertia_of(link: Link, frame: Frame) -> np.ndarray:
    """Return a link's inertia about its origin.

    The middle principal moment is the same about every axis, and only the other two differ from it.
    So a capsule needs one axis turned, and a sphere none.
    """
    moments, axes = np.linalg.eigh(link.inertia)
    angular = moments[1] * np.eye(3)
    for moment, axis in zip(moments, axes.T, strict=True):
        if not math.isclose(moment, moments[1], rel_tol=1e-8):
            turned = frame.rotation @ axis.round(12)
            angular = add_outer(angular, turned * (moment - moments[1]), turned)
    first_moment = frame.rotation @ link.first_moment
    return join_inertia(angular, cross_matrix(first_moment), link.mass * np.eye(3))


def bias_wrenches(
    model: Model,
    base: Base,
    frames: list[Frame],
    inertias: list[np.ndarray],
    motions: list[np.ndarray],
    velocities: np.ndarray,
) -> list[np.ndarray]:
    """Return the weight of each link, with its centrifugal, Coriolis and gyroscopic wrenches.

    They follow from its acceleration while no joint accelerates, in a world that accelerates up.
    """
    accelerations: list[np.ndarray] = []
    wrenches = []
    for link, frame, inertia, motion in zip(model.links, frames, inertias, motions, strict=True):
        acceleration = join(ZERO, -model.gravity @ base.rotation)
        if link.parent != WORLD:
            spin = motions[link.parent][:3]
            relative = frame.axes[0] * velocities[link.joint.dofs[0]]
            carried = motion_at(accelerations[link.parent], frame.offset)
            swept = cross(spin, frame.offset, plus=2 * relative[3:])
            acceleration = join(
                cross(spin, relative[:3], plus=carried[:3]), cross(spin, swept, plus=carried[3:])
            )
        accelerations.append(acceleration)

        spin = motion[:3]
        momentum = inertia[:, :3] @ spin
        turning = join(cross(spin, momentum[:3]), cross(spin, momentum[3:]))
        wrenches.append(-vector(*map(dot, inertia, [acceleration] * 6, turning)))
    return wrenches


def fluid_wrench(model: Model, body: Body, frame: Frame, motion: np.ndarray) -> np.ndarray:
    """Return the fluid's wrench on a body, which counts as the box of equal inertia."""
    moments = body.principal_inertia
    sides = np.sqrt(np.maximum(6 * (moments.sum() - 2 * moments) / body.mass, 0))
    diameter = sides.mean()
    faces = np.roll(sides, 1) * np.roll(sides, 2)
    blades = sides * (np.roll(sides, 1) ** 4 + np.roll(sides, 2) ** 4)
    viscous = math.pi * model.viscosity * np.repeat([diameter**3, 3 * diameter], 3)
    drag = model.density * np.concatenate([blades / 64, faces / 2])

    axes = frame.rotation @ body.principal_axes
    centre = frame.rotation @ body.centre
    at_centre = motion_at(motion, centre)
    own = join(at_centre[:3] @ axes, at_centre[3:] @ axes)
    wrench = own * (-viscous - drag * abs(own))
    return wrench_from(join(axes @ wrench[:3], axes @ wrench[3:]), centre)


def motor_forces(model: Model, controls: np.ndarray) -> np.ndarray:
    """Return the motors' force on each degree of freedom."""
    forces = np.zeros(len(model.damping), dtype=object)
    for motor, control in zip(model.motors, controls, strict=True):
        limited = clip(control, *motor.control_range) if motor.control_range else control
        forces[motor.dof] += motor.gear * limited
    return forces


def joint_forces(
    model: Model, positions: np.ndarray, velocities: np.ndarray, motors: np.ndarray
) -> np.ndarray:
    """Return the force of the motors, dampers and springs on each degree of freedom."""
    forces: np.ndarray = motors - model.damping * velocities
    for link in model.links:
        joint = link.joint
        forces[joint.dofs[0]] -= joint.stiffness * (positions[joint.coordinate] - joint.spring_rest)
    return forces
