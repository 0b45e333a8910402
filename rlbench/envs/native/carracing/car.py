"""The car: one rigid body on four tyres, and the tiles that they touch.

In the car's frame x points right and y forward. Wheels are ordered front left, front right,
rear left, rear right. Units are world units, kilograms, seconds and radians.
"""

import math
from typing import Any

import numpy as np

from rlbench.envs.native.carracing.track import next_near
from rlbench.kernels.jit import inline

DT = 1 / 50
MASS = 7.302
INERTIA = 19.17
WHEELS_SHARE = 0.0485  # of that inertia
MASS_CENTRE_Y = -0.0805
MAX_SPEED = 100.0  # Box2D moves a body by at most 2 units a step

WHEEL_X = (-1.1, 1.1, -1.1, 1.1)
WHEEL_Y = (1.6, 1.6, -1.64, -1.64)
WHEEL_RADIUS = 0.54
WHEEL_HALF_WIDTH = 0.28
WHEEL_INERTIA = 1.6
ENGINE_POWER = 40_000.0
GAS_RISE = 0.1  # per step; the engine cuts out at once
BRAKE_RATE = 15.0  # spin lost per step at full brake
BRAKE_LOCK = 0.9
TYRE_STIFFNESS = 82.0  # force per unit of slip speed
ROAD_GRIP, GRASS_GRIP = 400.0, 240.0
STEER_RATE = 3.0
STEER_LIMIT = 0.4
STEER_SLOP = math.radians(2)  # how far Box2D lets a joint rest beyond its limit
CONTACT_MARGIN = 0.02
CONTACT_REACH = 10.5  # no wheel touches a tile that is further from the car

CAR = np.dtype(
    [
        ("x", "f8"),  # the hull's origin, which the camera follows
        ("y", "f8"),
        ("heading", "f8"),
        ("cos", "f8"),  # of the heading
        ("sin", "f8"),
        ("vx", "f8"),  # of the centre of mass
        ("vy", "f8"),
        ("yaw_rate", "f8"),
        ("steer", "f8"),  # the front wheels' angle, positive to the left
        ("gas", "f8"),
        ("spin", "f8", (4,)),
        ("on_road", "u1", (4,)),
        ("tiles_visited", "i8"),
        ("score", "f8"),  # what the dashboard shows
    ],
    align=True,
)
Car = Any  # one record of CAR


@inline
def drive(
    car: Car,
    steer: float,
    gas: float,
    brake: float,
    tiles: np.ndarray,
    count: int,
    seen: np.ndarray,
) -> None:
    """Advance by one step, marking the tiles touched in `seen`.

    The order is Box2D's: tyres use the contacts of the step before, and contacts are found
    before the car moves.
    """
    car.gas = min(min(max(gas, 0.0), 1.0), car.gas + GAS_RISE)
    front_cos, front_sin = math.cos(car.heading + car.steer), math.sin(car.heading + car.steer)
    force_x = force_y = torque = 0.0
    for wheel in range(4):
        cos, sin = (front_cos, front_sin) if wheel < 2 else (car.cos, car.sin)
        arm_x, arm_y = _rotate(WHEEL_X[wheel], WHEEL_Y[wheel] - MASS_CENTRE_Y, car.cos, car.sin)
        vx, vy = car.vx - car.yaw_rate * arm_y, car.vy + car.yaw_rate * arm_x
        sideways, forward = _rotate(vx, vy, cos, -sin)
        side_force, forward_force = _tyre(car, wheel, sideways, forward, brake)
        x, y = _rotate(side_force, forward_force, cos, sin)
        force_x, force_y, torque = force_x + x, force_y + y, torque + arm_x * y - arm_y * x
    _touch_tiles(car, front_cos, front_sin, tiles, count, seen)
    _turn_wheels(car, -steer)
    _move(car, force_x, force_y, torque)


@inline
def _rotate(x: float, y: float, cos: float, sin: float) -> tuple[float, float]:
    return x * cos - y * sin, x * sin + y * cos


@inline
def _tyre(
    car: Car, wheel: int, sideways: float, forward: float, brake: float
) -> tuple[float, float]:
    """Update a wheel's spin. Returns the ground's force on it, sideways and forward."""
    spin = car.spin[wheel]
    if wheel >= 2:
        spin += DT * ENGINE_POWER / WHEEL_INERTIA * car.gas / (abs(spin) + 5.0)
    if brake >= BRAKE_LOCK:
        spin = 0.0
    elif brake > 0:
        spin -= math.copysign(min(BRAKE_RATE * brake, abs(spin)), spin)
    side_force = -TYRE_STIFFNESS * sideways
    forward_force = TYRE_STIFFNESS * (spin * WHEEL_RADIUS - forward)
    grip = ROAD_GRIP if car.on_road[wheel] else GRASS_GRIP
    held = grip / max(math.sqrt(side_force**2 + forward_force**2), grip)
    car.spin[wheel] = spin - DT * WHEEL_RADIUS / WHEEL_INERTIA * forward_force * held
    return side_force * held, forward_force * held


@inline
def _turn_wheels(car: Car, target: float) -> None:
    turn = min(max(target - car.steer, -STEER_RATE * DT), STEER_RATE * DT)
    if abs(car.steer) < STEER_LIMIT or turn * car.steer < 0:
        car.steer += turn
    else:
        car.steer = math.copysign(min(abs(car.steer), STEER_LIMIT + STEER_SLOP), car.steer)


@inline
def _move(car: Car, force_x: float, force_y: float, torque: float) -> None:
    car.vx += DT / MASS * force_x
    car.vy += DT / MASS * force_y
    car.yaw_rate += DT / INERTIA * torque
    allowed = MAX_SPEED / max(math.sqrt(car.vx**2 + car.vy**2), MAX_SPEED)
    car.vx *= allowed
    car.vy *= allowed
    car.heading += DT * car.yaw_rate
    cos, sin = math.cos(car.heading), math.sin(car.heading)
    car.x += DT * car.vx + MASS_CENTRE_Y * (sin - car.sin)
    car.y += DT * car.vy - MASS_CENTRE_Y * (cos - car.cos)
    car.cos, car.sin = cos, sin


@inline
def _touch_tiles(
    car: Car, front_cos: float, front_sin: float, tiles: np.ndarray, count: int, seen: np.ndarray
) -> None:
    for wheel in range(4):
        car.on_road[wheel] = False
    index = 0
    while index < count:
        for wheel in range(4):
            if seen[index] and car.on_road[wheel]:
                continue
            cos, sin = (front_cos, front_sin) if wheel < 2 else (car.cos, car.sin)
            x, y = _rotate(WHEEL_X[wheel], WHEEL_Y[wheel], car.cos, car.sin)
            if _overlaps(tiles[index], car.x + x, car.y + y, cos, sin):
                car.on_road[wheel] = True
                car.tiles_visited += not seen[index]
                seen[index] = True
        index = next_near(tiles, count, index + 1, car.x, car.y, CONTACT_REACH)


@inline
def _overlaps(tile: Any, x: float, y: float, cos: float, sin: float) -> bool:
    """Whether no edge of a tile, or of the wheel centred on (x, y), separates the two."""
    for edge in (1, 3, 0, 2):  # the back and front edges rule out most tiles
        a, b, c = tile.edges[edge, 0], tile.edges[edge, 1], tile.edges[edge, 2]
        across, along = _rotate(a, b, cos, -sin)
        extent = WHEEL_HALF_WIDTH * abs(across) + WHEEL_RADIUS * abs(along)
        if a * x + b * y - c > extent + CONTACT_MARGIN:
            return False
    left = back = math.inf
    right = front = -math.inf
    for corner in range(4):
        across, along = _rotate(tile.corners[corner, 0] - x, tile.corners[corner, 1] - y, cos, -sin)
        left, right = min(left, across), max(right, across)
        back, front = min(back, along), max(front, along)
    gap = max(max(left, -right) - WHEEL_HALF_WIDTH, max(back, -front) - WHEEL_RADIUS)
    return gap <= CONTACT_MARGIN
