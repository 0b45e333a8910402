"""How far the native CarRacing is from Gymnasium's, on the same tracks and actions."""

import math

import gymnasium
import numpy as np

from experiments import tables
from rlbench.envs.native.carracing import state
from rlbench.envs.native.carracing.env import CarRacing
from rlbench.envs.native.carracing.track import make_track

LANE = np.zeros(1, dtype=np.int64)


def follow_road(
    seed: int, x: float, y: float, heading: float, speed: float, limit: float
) -> np.ndarray:
    """A scripted driver, for comparisons only."""
    tiles = make_track(seed)
    ahead = tiles[(np.hypot(tiles["x"] - x, tiles["y"] - y).argmin() + 3) % len(tiles)]
    side = (ahead["x"] - x) * np.cos(heading) + (ahead["y"] - y) * np.sin(heading)
    return np.float32(
        [np.clip(0.08 * side, -1, 1), 0.5 * (speed < limit), 0.3 * (speed > limit + 3)]
    )


def side_by_side(seed: int, steps: int) -> dict[str, float]:
    """The largest gaps in position and return, and the mean gap of pixels at the same state."""
    reference, ours, mirror = gymnasium.make("CarRacing-v3").unwrapped, CarRacing(), CarRacing()
    reference.reset(seed=seed)
    ours.reset(np.array([seed]))
    mirror.reset(np.array([seed]))
    hull, wheels, gaps = reference.car.hull, reference.car.wheels, []
    for _ in range(steps):
        action = follow_road(seed, *hull.position, hull.angle, hull.linearVelocity.length, 50)
        frame = reference.step(action)[0]
        ours.step(action[None], LANE)

        same = mirror.states()
        same[0, [state.X, state.Y]] = tuple(hull.position)
        same[0, [state.COS, state.SIN]] = np.cos(hull.angle), np.sin(hull.angle)
        same[0, [state.VX, state.VY]] = tuple(hull.linearVelocity)
        same[0, state.YAW_RATE] = hull.angularVelocity
        same[0, state.STEER] = wheels[0].joint.angle
        same[0, state.SPIN : state.SPIN + 4] = [wheel.omega for wheel in wheels]
        same[0, state.SCORE] = reference.reward
        mirror.set_states(same)
        mirror.steps = ours.steps
        car = ours.states()[0]
        distance = math.dist(car[[state.X, state.Y]], hull.position)
        pixels = abs(mirror.frames(LANE)[0].astype(int) - frame).mean()
        gaps.append((distance, abs(car[state.SCORE] - reference.reward), pixels))
    distance, score, pixels = np.array(gaps).T
    return {"distance": distance.max(), "return": score.max(), "pixels": pixels.mean()}


if __name__ == "__main__":
    for track in range(5):
        tables.store("carracing_fidelity", {"seed": track, **side_by_side(track, 300)}, "seed")
