"""The car: one rigid body on four tyres, as staged code on 16 cars at once.

In the car's frame x points right and y forward. Wheels are ordered front left, front right,
rear left, rear right. Units are world units, kilograms, seconds and radians.
"""

import math

import numpy as np

from rlbench.envs.native.carracing import state
from rlbench.kernels import staged
from rlbench.kernels.staged import Number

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


def drive(car: np.ndarray, steer: Number, gas: Number, brake: Number) -> None:
    """Advance the fields of `car` by one step.

    The order is Box2D's: tyres use the contacts of the step before, and contacts are found
    before the car moves.
    """
    car[state.GAS] = staged.minimum(staged.clip(gas, 0.0, 1.0), car[state.GAS] + GAS_RISE)
    hull = car[state.COS], car[state.SIN]
    front = car[state.FRONT_COS], car[state.FRONT_SIN]
    force_x = force_y = torque = 0.0
    for wheel, (cos, sin) in enumerate((front, front, hull, hull)):
        arm_x, arm_y = _rotate(WHEEL_X[wheel], WHEEL_Y[wheel] - MASS_CENTRE_Y, *hull)
        vx = car[state.VX] - car[state.YAW_RATE] * arm_y
        vy = car[state.VY] + car[state.YAW_RATE] * arm_x
        sideways, forward = _rotate(vx, vy, cos, -sin)
        x, y = _rotate(*_tyre(car, wheel, sideways, forward, brake), cos, sin)
        force_x += x
        force_y += y
        torque += arm_x * y - arm_y * x
        car[state.ON_ROAD + wheel] = car[state.TOUCHING + wheel]
    _turn_wheels(car, -steer)
    _move(car, force_x, force_y, torque)


def _rotate(x: Number, y: Number, cos: Number, sin: Number) -> tuple[Number, Number]:
    return x * cos - y * sin, x * sin + y * cos


def _tyre(
    car: np.ndarray, wheel: int, sideways: Number, forward: Number, brake: Number
) -> tuple[Number, Number]:
    """Update a wheel's spin, and return the ground's force on it, sideways and forward."""
    spin = car[state.SPIN + wheel]
    if wheel >= 2:
        spin += DT * ENGINE_POWER / WHEEL_INERTIA * car[state.GAS] / (abs(spin) + 5.0)
    braking = BRAKE_RATE * staged.maximum(brake, 0.0)
    spin = staged.select(brake >= BRAKE_LOCK, 0.0, spin - staged.clip(spin, -braking, braking))
    side_force = -TYRE_STIFFNESS * sideways
    forward_force = TYRE_STIFFNESS * (spin * WHEEL_RADIUS - forward)
    grip = GRASS_GRIP + (ROAD_GRIP - GRASS_GRIP) * car[state.ON_ROAD + wheel]
    held = grip / staged.maximum(staged.sqrt(side_force**2 + forward_force**2), grip)
    car[state.SPIN + wheel] = spin - DT * WHEEL_RADIUS / WHEEL_INERTIA * forward_force * held
    return side_force * held, forward_force * held


def _turn_wheels(car: np.ndarray, target: Number) -> None:
    steer = car[state.STEER]
    turn = staged.clip(target - steer, -STEER_RATE * DT, STEER_RATE * DT)
    free = (abs(steer) < STEER_LIMIT) | (turn * steer < 0)
    resting = staged.clip(steer, -STEER_LIMIT - STEER_SLOP, STEER_LIMIT + STEER_SLOP)
    car[state.STEER] = staged.select(free, steer + turn, resting)


def _move(car: np.ndarray, force_x: Number, force_y: Number, torque: Number) -> None:
    vx = car[state.VX] + DT / MASS * force_x
    vy = car[state.VY] + DT / MASS * force_y
    allowed = MAX_SPEED / staged.maximum(staged.sqrt(vx**2 + vy**2), MAX_SPEED)
    car[state.VX] = vx * allowed
    car[state.VY] = vy * allowed
    car[state.YAW_RATE] += DT / INERTIA * torque
    car[state.HEADING] += DT * car[state.YAW_RATE]
    sin, cos = staged.sincos(car[state.HEADING])
    car[state.X] += DT * car[state.VX] + MASS_CENTRE_Y * (sin - car[state.SIN])
    car[state.Y] += DT * car[state.VY] - MASS_CENTRE_Y * (cos - car[state.COS])
    car[state.COS] = cos
    car[state.SIN] = sin
    front = car[state.HEADING] + car[state.STEER]
    car[state.FRONT_SIN], car[state.FRONT_COS] = staged.sincos(front)
