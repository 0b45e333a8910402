import functools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlbench.kernels import simd, staged
from rlbench.kernels.rigid import world as rigid
from rlbench.kernels.rigid.machine import Effort, Hinge, Part, assemble, at_rest, mass_of, rectangle
from rlbench.kernels.rigid.terrain import Ground

DT = 0.02
PLAIN = Ground(spacing=40.0, points=2, boxes=1, contacts=4)
RESTING = 0.015  # the gap that Box2D leaves under a body
BOTH_WAYS = pytest.mark.parametrize("split_motors", [False, True])


def crate(x, y, friction=0.5, angle=0.0):
    """It is 1 m square, weighs 2 kg and has an inertia of 1/3."""
    return Part(rectangle(0.5, 0.5), 2.0, friction, (x, y), angle)


solver_for = functools.cache(rigid.Solver)


def pack_of(world):
    """The world is in the first lane."""
    pack = simd.aligned_zeros((world.itemsize // 4, simd.WIDTH))
    pack[:, 0] = world.view(np.float32)
    return pack


def run(parts, steps, hinges=(), velocities=(), gravity=-10.0, split_motors=True, **more):
    """The world after each step. `more` is the terrain and the effort."""
    ground = more.pop("ground", PLAIN)
    solver = solver_for(assemble(parts, hinges, split_motors), ground)
    world = at_rest(solver.layout, parts, hinges)
    world["terrain"] = ground.terrain(more.pop("heights", (0, 0)), more.pop("boxes", ()))
    for index, velocity in enumerate(velocities):
        world["bodies"]["velocity"][0, index] = velocity
    rigid.lift(world)
    pack, history = pack_of(world), []
    arrays = pack, rigid.settings(gravity, Effort(**more)), solver.shared()
    solver.set_down.bind(*arrays)(1)
    step = staged.Stages(solver.step).bind(*arrays)
    for _ in range(steps):
        step(1)
        history.append(pack[:, 0].copy())
    return np.concatenate(history).view(solver.layout)


def test_the_mass_of_a_right_triangle():
    mass, centre, inertia = mass_of(np.array([(1.0, 1.0), (4.0, 1.0), (1.0, 7.0)]), 2.0)
    assert (mass, *centre, inertia) == pytest.approx((18, 2, 3, 18 * (3**2 + 6**2) / 18))


def test_a_thrown_body_follows_eulers_parabola():
    body = run([crate(5, 20)], 10, velocities=[(3, 0, 1)])["bodies"][-1, 0]
    assert body["velocity"].tolist() == pytest.approx((3, -2, 1))
    assert body["pose"].tolist() == pytest.approx((5.6, 20 - 10 * DT**2 * 55, 0.2), rel=1e-5)


def test_a_step_moves_and_turns_a_body_only_so_far():
    pose = run([crate(5, 20)], 1, velocities=[(300, 400, -999)], gravity=0)["bodies"]["pose"][0, 0]
    assert pose.tolist() == pytest.approx((6.2, 21.6, -math.pi / 2))


def test_a_resting_body_is_carried_by_its_corners_and_falls_asleep_after_half_a_second():
    history = run([crate(5, 0.5 + RESTING)], 30)
    body = history["bodies"][10, 0]
    assert (body["touches"]["count"], body["grounded"]) == (2, 1)
    impulses = body["touches"]["points"]["impulse"]["normal"]
    assert impulses[:2] == pytest.approx([2 * 10 * DT / 2] * 2, rel=1e-4)
    assert np.flatnonzero(history["asleep"]).tolist() in ([24], [25])  # as float32 rounds the sum


@pytest.mark.parametrize("friction", [0.0, 0.2, 0.5])
def test_friction_slows_a_sliding_body_by_its_share_of_gravity(friction):
    history = run([crate(5, 0.5 + RESTING, friction)], 20, velocities=[(4, 0, 0)])
    assert history["bodies"]["velocity"]["x"][-1, 0] == pytest.approx(4 - friction * 4, abs=1e-4)


@pytest.mark.parametrize(("friction", "pull"), [(0.8, 0.0), (0.5, 10 * (0.6 - 0.5 * 0.8))])
def test_a_body_slides_only_down_a_slope_steeper_than_its_friction(friction, pull):
    height = 0.5 + RESTING
    body = crate(20 - 0.6 * height, 15 + 0.8 * height, friction, math.asin(0.6))
    velocity = run([body], 10, heights=(0, 30))["bodies"]["velocity"][-1, 0]
    assert velocity.tolist() == pytest.approx((-0.16 * pull, -0.12 * pull, 0), abs=1e-4)


@given(st.floats(5, 90), st.floats(-0.7, 0.7), st.floats(0.1, 1.5))
def test_no_body_is_too_fast_for_the_ground(speed, angle, height):
    rod = Part(rectangle(0.3, 0.05), 1.0, 0.5, (5, 0.3 + height), angle)
    bodies = run([rod], 20, velocities=[(0, -speed, 0)])["bodies"][:, 0]
    turned = np.exp(1j * bodies["pose"]["angle"][:, None]) * (np.array(rod.corners) @ (1, 1j))
    assert (bodies["pose"]["y"][:, None] + turned.imag).min() > 0
    assert bodies["struck"][-1]


def test_a_wall_stops_a_body_within_the_step():
    wall = [(7, 0, 8, 9)]
    body = run([crate(5.5, 5)], 1, (), [(80, 0, 0)], 0, boxes=wall)["bodies"][0, 0]
    assert body["pose"]["x"] == pytest.approx(6.5 - RESTING, abs=0.003)
    assert body["velocity"].tolist() == pytest.approx((0, 0, 0), abs=1e-3)


def test_a_peak_of_the_ground_carries_a_face():
    roof = {"ground": PLAIN._replace(spacing=5.0, points=3), "heights": (0, 2, 0)}
    touches = run([crate(5, 2.5 + RESTING)], 5, **roof)["bodies"]["touches"][-1, 0]
    points = touches["points"][: int(touches["count"])]
    assert points["touch"]["body_face"].all()
    assert points["impulse"]["normal"].sum() == pytest.approx(2 * 10 * DT, rel=1e-4)


def spin_up(steps, speed, torque, limits=(-9, 9), **effort):
    """Two crates on one axle."""
    hinge = Hinge(0, 1, (0, 0), (0, 0), limits, speed, torque)
    return run([crate(5, 9), crate(5, 9)], steps, [hinge], gravity=0, **effort)["bodies"][:, :2]


@BOTH_WAYS
def test_a_motor_gives_its_torque_until_it_has_its_speed(split_motors):
    spins = spin_up(10, 3.0, 5.0, split_motors=split_motors)["velocity"]["spin"]
    expected = np.minimum(np.arange(1, 11) * 5.0 * DT * 3, 1.5)
    np.testing.assert_allclose(spins, np.column_stack([-expected, expected]), rtol=1e-5)


@BOTH_WAYS
@pytest.mark.parametrize(("speed", "limit"), [(3.0, 0.5), (-3.0, -0.2)])
def test_a_limit_stops_a_motor(speed, limit, split_motors):
    bodies = spin_up(30, speed, 50.0, (-0.2, 0.5), split_motors=split_motors)[-1]
    beyond = (np.diff(bodies["pose"]["angle"])[0] - limit) * np.sign(speed)
    assert 0 <= beyond <= math.radians(2) + 1e-6
    assert bodies["velocity"]["spin"] == pytest.approx([0, 0], abs=1e-5)


@BOTH_WAYS
@given(velocity=st.tuples(*[st.floats(-3, 3)] * 3), torque=st.floats(0, 20))
def test_a_joint_holds_and_keeps_the_momentum(velocity, torque, split_motors):
    parts, hinge = (
        [crate(5, 20), crate(6, 20)],
        Hinge(0, 1, (0.5, 0), (-0.5, 0), (-1, 1), 2, torque),
    )
    bodies = run(parts, 25, [hinge], [velocity], 0, split_motors=split_motors)["bodies"][-1, :2]
    x, y, angle = np.array(bodies["pose"].tolist()).T
    pins = x + 1j * y + np.array([0.5, -0.5]) * np.exp(1j * angle)
    assert abs(pins[0] - pins[1]) < 0.005
    totals = np.sum(bodies["velocity"].tolist(), axis=0)
    assert totals[:2] == pytest.approx(velocity[:2], abs=1e-3)


def test_stretched_passes_carry_a_heavy_load_sooner():
    foot = Part(rectangle(0.25, 0.1), 0.5, 0.5, (5, 0.1 + RESTING))
    parts, hinge = [foot, crate(5, 1)], Hinge(0, 1, (0, 0), (0, RESTING - 0.9), (-1, 1))

    def sinking(**effort):
        return -run(parts, 1, [hinge], **effort)["bodies"]["velocity"]["y"][0, 1]

    assert sinking(velocity_passes=2000) == pytest.approx(0, abs=1e-4)
    assert sinking(velocity_passes=40, relaxation=1.5) < sinking(velocity_passes=40) / 2


def test_rays_stop_at_the_nearest_edge_or_box():
    ground = Ground(spacing=1.0, points=21, boxes=2, contacts=4)
    heights = np.interp(np.arange(21), (0, 6, 8, 9, 20), (0, 0, 2, -5, -5))
    # Straight down; to the floor, the box's side, its top and the hill; over the hill; too short.
    rays = [(0, -8), (2, -8), (4, -7), (5, -6), (8, -4), (10, -1), (1, -3)]
    solver = rigid.Solver(assemble([crate(0, 0)], (), False), ground)

    def cast(scene, places, clear):
        clear.write(scene.terrains(0).cast_rays(places[0], 4.0, rays, scene.taken(0)))

    world = np.zeros(1, solver.layout)
    world["terrain"] = ground.terrain(heights, [(3, 0, 4, 1)])
    worlds = np.repeat(pack_of(world)[:, :1], simd.WIDTH, axis=1)
    places, clear = np.resize(np.float32([1, -30]), simd.WIDTH), np.zeros((7, simd.WIDTH), "f4")
    arrays = worlds, rigid.settings(0, Effort()), solver.shared(), places, clear
    solver.build(cast, "f4", "f4").bind(*arrays)(2)
    assert clear[:, 0] == pytest.approx([0.5, 0.5, 0.5, 0.5, 0.75, 1, 1])
    assert (clear[:, 1] == 1).all()
