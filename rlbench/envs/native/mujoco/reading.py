"""From an `mjModel` to the engine's plain description. `support.py` says what may be in it."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from rlbench.kernels.articulated.model import (
    WORLD,
    Body,
    Capsule,
    FloorContact,
    Joint,
    Limit,
    Link,
    Model,
    Motor,
    Pair,
    Softness,
)

JOINT_KINDS: dict[int, Any] = {
    int(mujoco.mjtJoint.mjJNT_FREE): "free",
    int(mujoco.mjtJoint.mjJNT_HINGE): "hinge",
    int(mujoco.mjtJoint.mjJNT_SLIDE): "slide",
}
INTEGRATORS: dict[int, Any] = {
    int(mujoco.mjtIntegrator.mjINT_EULER): "euler",
    int(mujoco.mjtIntegrator.mjINT_RK4): "rk4",
}
PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)
SPHERE = int(mujoco.mjtGeom.mjGEOM_SPHERE)
CAPSULE = int(mujoco.mjtGeom.mjGEOM_CAPSULE)


def colliding_geoms(source: Any) -> Iterator[tuple[int, int]]:
    """Yield the pairs of geoms that MuJoCo tests for contact. A geom of the world comes first."""
    solid = np.flatnonzero(source.geom_contype | source.geom_conaffinity).tolist()
    for geoms in itertools.combinations(solid, 2):
        matches = source.geom_contype[list(geoms)] & source.geom_conaffinity[list(geoms)][::-1]
        bodies = source.geom_bodyid[list(geoms)]
        first, second = sorted(source.body_weldid[bodies])
        is_parent = first != 0 and source.body_weldid[source.body_parentid[second]] == first
        is_excluded = (bodies[0] << 16) + bodies[1] in source.exclude_signature
        if matches.any() and first != second and not is_parent and not is_excluded:
            yield geoms


def mixed(source: Any, field: str, geoms: tuple[int, int]) -> Any:
    """Return a contact's `condim`, `friction`, `solref` or `solimp`, from those of its geoms."""
    values = getattr(source, f"geom_{field}")[list(geoms)]
    priorities = source.geom_priority[list(geoms)]
    if priorities[0] != priorities[1]:
        return values[priorities.argmax()]
    if field in ("condim", "friction"):
        return values.max(axis=0)
    if field == "solref" and values[:, 0].min() <= 0:
        return values.min(axis=0)
    weights = source.geom_solmix[list(geoms)]
    return np.average(values, axis=0, weights=weights if weights.any() else None)


def read_model(source: Any) -> Model:
    """Return the description of a model that the engine supports."""
    return _Reader(source).model()


class _Reader:
    """Takes every position and direction from MuJoCo's own kinematics of the robot at rest."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.rest = mujoco.MjData(source)
        if JOINT_KINDS[source.jnt_type[0]] == "free":
            self.rest.qpos[3:7] = 1, 0, 0, 0
        mujoco.mj_kinematics(source, self.rest)

    def model(self) -> Model:
        source = self.source
        bodies = [self._body(index) for index in range(1, source.nbody)]
        colliding = list(colliding_geoms(source))
        on_floor = [geoms for geoms in colliding if source.geom_type[geoms[0]] == PLANE]
        return Model(
            links=[self._link(index, bodies) for index in range(source.njnt)],
            bodies=bodies,
            motors=[self._motor(index) for index in range(source.nu)],
            floor_contacts=[contact for geoms in on_floor for contact in self._on_floor(geoms)],
            pairs=[self._pair(geoms) for geoms in colliding if geoms not in on_floor],
            rest_positions=source.qpos0.copy(),
            armature=source.dof_armature.copy(),
            damping=source.dof_damping.copy(),
            floor_height=float(source.geom_pos[on_floor[0][0], 2]) if on_floor else 0.0,
            gravity=source.opt.gravity.copy(),
            density=source.opt.density,
            viscosity=source.opt.viscosity,
            timestep=source.opt.timestep,
            integrator=INTEGRATORS[source.opt.integrator],
        )

    def _link_of(self, body: int) -> int:
        """Return the link of a body's last joint, or of the last one above it."""
        moving = self.source.body_weldid[body]
        last = self.source.body_jntadr[moving] + self.source.body_jntnum[moving] - 1
        return int(last) if moving else WORLD

    def _on_link(self, link: int, point: np.ndarray) -> np.ndarray:
        return _tidy(point if link == WORLD else point - self.rest.xanchor[link])

    def _body(self, index: int) -> Body:
        link = self._link_of(index)
        return Body(
            link=link,
            position=self._on_link(link, self.rest.xpos[index]),
            centre=self._on_link(link, self.rest.xipos[index]),
            mass=float(self.source.body_mass[index]),
            principal_axes=_tidy(self.rest.ximat[index].reshape(3, 3)),
            principal_inertia=self.source.body_inertia[index].copy(),
        )

    def _link(self, index: int, bodies: list[Body]) -> Link:
        owner = self.source.jnt_bodyid[index]
        is_first = index == self.source.body_jntadr[owner]
        parent = self._link_of(self.source.body_parentid[owner]) if is_first else index - 1
        carried = [body for body in bodies if body.link == index]
        first_moment = np.zeros(3)
        inertia = np.zeros((3, 3))
        for _, _, centre, mass, axes, moments in carried:
            first_moment += mass * centre
            inertia += (axes * moments) @ axes.T
            inertia += mass * (centre @ centre * np.eye(3) - np.outer(centre, centre))
        return Link(
            parent=parent,
            offset=self._on_link(parent, self.rest.xanchor[index]),
            joint=self._joint(index),
            mass=sum(body.mass for body in carried),
            first_moment=_tidy(first_moment),
            inertia=np.where(abs(inertia) < 1e-10 * inertia.max(), 0.0, inertia),
        )

    def _joint(self, index: int) -> Joint:
        source = self.source
        kind = JOINT_KINDS[source.jnt_type[index]]
        coordinate = int(source.jnt_qposadr[index])
        dof = int(source.jnt_dofadr[index])
        limit = None
        if source.jnt_limited[index]:
            softness = self._softness(
                source.jnt_solref[index],
                source.jnt_solimp[index],
                source.jnt_margin[index],
                source.dof_invweight0[dof],
            )
            low, high = source.jnt_range[index].tolist()
            limit = Limit(low, high, softness)
        return Joint(
            kind=kind,
            coordinate=coordinate,
            dofs=range(dof, dof + (6 if kind == "free" else 1)),
            axis=_tidy(self.rest.xaxis[index]),
            rest=float(source.qpos0[coordinate]),
            stiffness=float(source.jnt_stiffness[index]),
            spring_rest=float(source.qpos_spring[coordinate]),
            limit=limit,
        )

    def _motor(self, index: int) -> Motor:
        source = self.source
        low, high = source.actuator_ctrlrange[index].tolist()
        return Motor(
            dof=int(source.jnt_dofadr[source.actuator_trnid[index, 0]]),
            gear=float(source.actuator_gear[index, 0] * source.actuator_gainprm[index, 0]),
            control_range=(low, high) if source.actuator_ctrllimited[index] else None,
        )

    def _capsule(self, geom: int) -> Capsule:
        body = int(self.source.geom_bodyid[geom])
        link = self._link_of(body)
        radius, half_length, _ = self.source.geom_size[geom].tolist()
        return Capsule(
            link=link,
            body=body - 1,
            centre=self._on_link(link, self.rest.geom_xpos[geom]),
            axis=_tidy(self.rest.geom_xmat[geom][2::3]),
            half_length=half_length if self.source.geom_type[geom] == CAPSULE else 0.0,
            radius=radius,
        )

    def _on_floor(self, geoms: tuple[int, int]) -> Iterator[FloorContact]:
        capsule = self._capsule(geoms[1])
        friction = 0.0
        if mixed(self.source, "condim", geoms) > 1:
            friction = max(float(mixed(self.source, "friction", geoms)[0]), mujoco.mjMINMU)
        softness = self._contact_softness(geoms, friction)
        for end in sorted({-capsule.half_length, capsule.half_length}):
            centre = _tidy(capsule.centre + end * capsule.axis)
            yield FloorContact(capsule, centre, friction, softness)

    def _pair(self, geoms: tuple[int, int]) -> Pair:
        first, second = map(self._capsule, geoms)
        return Pair(first, second, self._contact_softness(geoms, friction=0.0))

    def _contact_softness(self, geoms: tuple[int, int], friction: float) -> Softness:
        source = self.source
        margins = source.geom_margin[list(geoms)]
        inverse_mass = source.body_invweight0[source.geom_bodyid[list(geoms)], 0].sum()
        if friction:
            inverse_mass *= 2 * friction**2 * (1 + friction**2)
        return self._softness(
            mixed(source, "solref", geoms),
            mixed(source, "solimp", geoms),
            margins.sum() if _margins_add_up() else margins.max(),
            inverse_mass,
        )

    def _softness(
        self, solref: np.ndarray, solimp: np.ndarray, margin: float, inverse_mass: float
    ) -> Softness:
        first, last, _, midpoint, _ = np.clip(solimp, mujoco.mjMINIMP, mujoco.mjMAXIMP).tolist()
        if solref[0] > 0:  # a time constant and a damping ratio
            time = max(solref[0], 2 * self.source.opt.timestep)
            stiffness = 1 / (time * solref[1]) ** 2
            damping = 2 / time
        else:
            stiffness, damping = -solref
        return Softness(
            margin=float(margin),
            stiffness=float(stiffness / last**2),
            damping=float(damping / last),
            first_impedance=first,
            last_impedance=last,
            width=float(solimp[2]),
            midpoint=midpoint,
            inverse_mass=float(inverse_mass),
        )


def _tidy(numbers: np.ndarray) -> np.ndarray:
    """Round away the dust of MuJoCo's quaternions, so that zeros and ones are exact and fold."""
    tidy: np.ndarray = np.round(numbers, 12) + 0.0
    return tidy


@functools.cache
def _margins_add_up() -> bool:
    """Return whether the installed MuJoCo adds two geoms' margins. Older ones take the larger."""
    ball = '<geom size="1" margin="1"/>'
    source = mujoco.MjModel.from_xml_string(
        f'<mujoco><worldbody>{ball}<body pos="0 0 1"><joint/>{ball}</body></worldbody></mujoco>'
    )
    data = mujoco.MjData(source)
    mujoco.mj_forward(source, data)
    return bool(data.contact.includemargin[0] > 1.5)
