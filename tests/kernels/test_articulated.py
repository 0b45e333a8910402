"""The engine against MuJoCo, on small random trees."""

import mujoco
import numpy as np
import pytest

from rlbench.envs.native.mujoco import reading, support
from rlbench.kernels import simd, staged
from rlbench.kernels.articulated import pipeline, rows

STEPS = 2
PACKS = 8


def words(numbers):
    return " ".join(f"{number:.4f}" for number in np.ravel(numbers))


def random_softness(rng, suffix=""):
    solref = rng.uniform([0.003, 0.7], [0.04, 1.3]) if rng.random() < 0.8 else [-2000, -60]
    solimp = rng.uniform([0, 0.8, 0.001, 0.2], [0.9, 0.99, 0.1, 0.8])
    margin = rng.choice([0, 0.02])
    return f'solref{suffix}="{words(solref)}" solimp{suffix}="{words(solimp)}" margin="{margin}"'


def random_joint(rng, name):
    axis = rng.normal(size=3) if rng.random() < 0.5 else np.eye(3)[1] * rng.choice([-1, 1])
    limits = f'range="{words(rng.uniform([-0.6, 0.1], [-0.1, 0.6]))}"' if rng.random() < 0.7 else ""
    return f"""<joint name="{name}" type="{rng.choice(["hinge", "hinge", "slide"])}" {limits}
        axis="{words(axis)}" pos="{words(rng.normal(0, 0.05, 3))}" {random_softness(rng, "limit")}
        ref="{rng.choice([0, 0.1])}" springref="0.2" stiffness="{rng.choice([0, 20])}"
        damping="{rng.choice([0, 1])}" armature="{rng.choice([0.01, 0.2])}"/>"""


def random_geom(rng):
    shape = rng.choice(["sphere", "capsule", "capsule"])
    return f"""<geom type="{shape}" size="{words(rng.uniform([0.05, 0.05], [0.12, 0.25]))}"
        pos="{words(rng.normal(0, 0.08, 3))}" quat="{words(rng.normal(size=4))}" condim="1"
        friction="{rng.uniform(0.3, 1.5):.2f}" conaffinity="{rng.choice([0, 1])}"
        priority="{rng.choice([0, 0, 0, 1])}" solmix="{rng.choice([1, 3])}"
        {random_softness(rng)}/>"""


def random_tree(rng):
    """Return a model of three to five bodies, with up to two joints and two geoms each."""
    parents = [None] + [rng.integers(index) for index in range(1, rng.integers(3, 6))]
    names = []

    def body(index):
        if index == 0 and rng.random() < 0.5:
            joints = f'<joint type="free" damping="{rng.choice([0, 0.5])}" armature="0.01"/>'
        else:
            own = [f"j{index}_{each}" for each in range(rng.choice([0, 1, 1, 2]) or index < 2)]
            names.extend(own)
            joints = "".join(random_joint(rng, name) for name in own)
        geoms = "".join(random_geom(rng) for _ in range(rng.choice([1, 1, 2])))
        children = "".join(body(child) for child, parent in enumerate(parents) if parent == index)
        place = f'pos="{words(rng.normal(0, 0.15, 3))}" quat="{words(rng.normal(size=4))}"'
        return f"<body {place}>{joints}{geoms}{children}</body>"

    robot = body(0)
    motors = "".join(f'<motor joint="{name}" gear="20" ctrlrange="-1 1"/>' for name in names)
    fluid = 'density="500" viscosity="0.3"' if rng.random() < 0.4 else ""
    return mujoco.MjModel.from_xml_string(f"""<mujoco><compiler angle="radian"/>
        <option timestep="0.004" integrator="{rng.choice(["Euler", "RK4"])}" {fluid}/>
        <worldbody><geom type="plane" size="5 5 1" pos="0 0 -0.2"/>{robot}</worldbody>
        <actuator>{motors}</actuator></mujoco>""")


def by_engine(source, starts):
    """Return the positions, velocities and contact wrenches after each row of `starts`."""
    model = reading.read_model(source)
    size = source.nq + source.nv + 6 * (source.nbody - 1)

    def sense(dynamics):
        return dynamics.contact_wrenches().ravel()

    def step(count, inputs, outputs):
        for pack in staged.loop(count):
            given = inputs.at(pack * starts.shape[1]).read(starts.shape[1])
            *state, controls = np.split(given, [source.nq, source.nq + source.nv])
            taken = staged.first_lanes(count * simd.WIDTH)
            after, read = pipeline.simulate(
                model, pipeline.State(*state), controls, STEPS, taken, sense
            )
            outputs.at(pack * size).write([*after.positions, *after.velocities, *read])

    packed = np.ascontiguousarray(starts.reshape(PACKS, simd.WIDTH, -1).swapaxes(1, 2))
    results = np.zeros((PACKS, size, simd.WIDTH), "f4")
    staged.build(step, "f4", "f4", narrow=True).bind(packed, results)(PACKS)
    return results.swapaxes(1, 2).reshape(len(starts), size)


def by_mujoco(source, start):
    data = mujoco.MjData(source)
    data.qpos, data.qvel, data.ctrl = np.split(start, [source.nq, source.nq + source.nv])
    mujoco.mj_step(source, data, STEPS)
    mujoco.mj_rnePostConstraint(source, data)
    return np.concatenate([data.qpos, data.qvel, data.cfrc_ext[1:].ravel()])


def hold_to_mujoco(seed):
    rng = np.random.default_rng(seed)
    source = random_tree(rng)
    while len(list(reading.colliding_geoms(source))) > 12 or support.unsupported(source):
        source = random_tree(rng)
    centre = np.concatenate([source.qpos0, np.zeros(source.nv + source.nu)])
    spread = np.repeat([0.3, 1.0], [source.nq, source.nv + source.nu])
    starts = rng.normal(centre, spread, (PACKS * simd.WIDTH, len(centre))).astype("f4")

    theirs = np.array([by_mujoco(source, start) for start in starts])
    ours = by_engine(source, starts)
    for part in np.split(np.arange(ours.shape[1]), [source.nq, source.nq + source.nv]):
        errors = abs(ours - theirs)[:, part].max(axis=1) / (1 + abs(theirs[:, part]).max(axis=1))
        assert np.median(errors) < 1e-5
        assert errors.max() < 1e-3


@pytest.mark.parametrize(
    "seed", [*range(5), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(5, 24))]
)
def test_a_random_tree_moves_as_in_mujoco(seed):
    hold_to_mujoco(seed)


def test_moving_one_row_at_a_time_finds_the_same_solution(monkeypatch):
    monkeypatch.setattr(rows, "BOLD_PASSES", 0)
    hold_to_mujoco(0)
