"""What the engine supports of an `mjModel`.

Every field must either be listed here, or have the value that it has in a plain model. So a feature
that a later MuJoCo adds is left to MuJoCo, too.
"""

import functools
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from rlbench.envs.native.mujoco import reading

MOST_DOFS = 40  # The code is unrolled, and so it takes ever longer to build.
MOST_PAIRS = 12

PLAIN_MODEL = """
<mujoco>
  <worldbody><body><joint name="joint"/><geom size="1"/></body></worldbody>
  <actuator><motor joint="joint"/></actuator>
</mujoco>"""

# The fields that may have any value: the engine reads them, `_rules` checks them, they follow from
# others, or they do not change the motion.
FREE_FIELDS = {
    "body": "pos quat ipos iquat mass inertia invweight0 subtreemass sameframe simple contype "
    "conaffinity margin user",
    "jnt": "type pos axis stiffness limited range margin solref solimp group user",
    "dof": "armature damping invweight0 M0 length solref solimp",
    "geom": "type size pos quat contype conaffinity condim priority friction margin solmix solref "
    "solimp aabb rbound sameframe rgba group user",
    "actuator": "gear gainprm ctrllimited ctrlrange acc0 length0 lengthrange group user",
}
BOOKKEEPING = ("adr", "num", "id")  # the endings of fields that only say where others are
FREE_OPTIONS = "timestep gravity density viscosity integrator magnetic jacobian"
# The beginnings of the counts that may be positive, where the plain model has none.
FREE_COUNTS = (
    *("ncam", "nlight", "nmat", "ntex", "nskin", "nmesh", "npoly", "nsite", "nsensor", "nkey"),
    *("nnumeric", "ntuple", "nuser", "nexclude", "nbvh", "npaths"),
)
COUNTED = {  # what some of the other counts stand for
    **dict.fromkeys(("neq", "nemax"), "equality constraints"),
    **dict.fromkeys(("ntendon", "nwrap", "nJten"), "tendons"),
    "npair": "explicit contact pairs",
}
OBJECTS = {"body": "body", "jnt": "joint", "geom": "geom", "actuator": "actuator"}


def unsupported(source: Any) -> list[str]:
    """Return what a model has that the engine lacks, in words."""
    found = [*_other_counts(source), *_other_options(source), *_other_fields(source)]
    return list(dict.fromkeys([*_rules(source), *found]))


@functools.cache
def _plain() -> Any:
    return mujoco.MjModel.from_xml_string(PLAIN_MODEL)


def _other_counts(source: Any) -> Iterator[str]:
    for name in dir(source):
        if name.startswith("n") and not name.startswith(FREE_COUNTS):
            count = getattr(source, name)
            if isinstance(count, int) and count > 0 and getattr(_plain(), name) == 0:
                yield COUNTED.get(name, f"{name}={count}")


def _other_options(source: Any) -> Iterator[str]:
    for name in dir(source.opt):
        is_free = name.startswith("_") or name in FREE_OPTIONS.split()
        if not is_free and np.any(getattr(source.opt, name) != getattr(_plain().opt, name)):
            yield f"the option {name}"


def _other_fields(source: Any) -> Iterator[str]:
    for name in dir(source):
        kind, _, field = name.partition("_")
        if kind not in FREE_FIELDS or not field or field.endswith(BOOKKEEPING):
            continue
        if field not in FREE_FIELDS[kind].split():
            differing = np.argwhere(getattr(source, name) != getattr(_plain(), name)[-1])
            if len(differing):
                yield f"{field} of {_named(source, kind, differing[0, 0])}"


def _named(source: Any, kind: str, index: int) -> str:
    """Return an element as the XML calls it."""
    if kind == "dof":
        return _named(source, "jnt", source.dof_jntid[index])
    name = getattr(source, OBJECTS[kind])(int(index)).name
    return f"{OBJECTS[kind]} {name!r}" if name else f"{OBJECTS[kind]} {index}"


def _rules(source: Any) -> Iterator[str]:
    """Yield the values of the listed fields that the engine cannot take."""
    if source.opt.integrator not in reading.INTEGRATORS:
        yield "an integrator other than Euler and RK4"
    if np.count_nonzero(source.body_parentid[1:] == 0) != 1 or not source.body_jntnum[1]:
        yield "a world that does not hold exactly one body, with a joint"
    if source.nv > MOST_DOFS:
        yield f"more than {MOST_DOFS} degrees of freedom"
    for joint in range(source.njnt):
        for fault in _joint_faults(source, joint):
            yield f"{fault} ({_named(source, 'jnt', joint)})"
    yield from _contact_faults(source)


def _joint_faults(source: Any, joint: int) -> Iterator[str]:
    kind = reading.JOINT_KINDS.get(source.jnt_type[joint])
    is_driven = joint in source.actuator_trnid[:, 0]
    if kind is None:
        yield "a joint that is not free, a hinge or a slide"
    if kind == "free" and (source.jnt_stiffness[joint] or is_driven):
        yield "a spring or a motor on a free joint"
    if source.jnt_limited[joint]:
        if np.ptp(source.jnt_range[joint]) <= 2 * source.jnt_margin[joint]:
            yield "a range within its own margins"
        yield from _softness_faults(source.jnt_solref[joint], source.jnt_solimp[joint])


def _softness_faults(solref: np.ndarray, solimp: np.ndarray) -> Iterator[str]:
    if solimp[2] <= 0 or solimp[4] != 2:
        yield "a solimp whose width is not positive, or whose power is not 2"
    if (solref[0] > 0) != (solref[1] > 0):
        yield "a solref of mixed signs"


def _contact_faults(source: Any) -> Iterator[str]:
    colliding = list(reading.colliding_geoms(source))
    solid = sorted({geom for geoms in colliding for geom in geoms})
    fixed = [geom for geom in solid if source.geom_bodyid[geom] == 0]
    for geom in solid:
        if geom in fixed:
            is_level = np.array_equal(abs(source.geom_quat[geom]), [1, 0, 0, 0])
            if geom != fixed[0] or source.geom_type[geom] != reading.PLANE or not is_level:
                yield f"ground other than one level plane ({_named(source, 'geom', geom)})"
        elif source.geom_type[geom] not in (reading.SPHERE, reading.CAPSULE):
            yield f"a solid that is no sphere or capsule ({_named(source, 'geom', geom)})"

    pairs = [geoms for geoms in colliding if geoms[0] not in fixed]
    if len(pairs) > MOST_PAIRS:
        yield f"more than {MOST_PAIRS} pairs of its own geoms that can collide"
    if any(reading.mixed(source, "condim", geoms) != 1 for geoms in pairs):
        yield "friction between its own geoms"
    if any(_stay_parallel(source, geoms) for geoms in pairs[:MOST_PAIRS]):
        yield "capsules that can collide and are always parallel"
    for geoms in colliding:
        if reading.mixed(source, "condim", geoms) not in (1, 3):
            yield "a condim other than 1 and 3"
        solref, solimp = (reading.mixed(source, field, geoms) for field in ("solref", "solimp"))
        yield from _softness_faults(solref, solimp)


def _stay_parallel(source: Any, geoms: tuple[int, int]) -> bool:
    """Return whether two capsules are parallel in an arbitrary pose. Those touch at two points."""
    data = mujoco.MjData(source)
    data.qpos += np.sin(1 + np.arange(source.nq))
    mujoco.mj_kinematics(source, data)
    first, second = data.geom_xmat[list(geoms), 2::3]
    are_capsules = np.all(source.geom_type[list(geoms)] == reading.CAPSULE)
    return bool(are_capsules and np.allclose(np.cross(first, second), 0))
