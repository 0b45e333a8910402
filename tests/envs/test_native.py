import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from rlbench import registry
from rlbench.envs.native.adapters import LANE, as_gymnasium
from rlbench.envs.native.bitflip import BitFlip
from rlbench.envs.native.doublepole import DoublePole
from rlbench.envs.native.xor import XOR
from rlbench.kernels.trig import sincos


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("Acrobot-v1", {}),
        ("CartPole-v1", {}),
        ("Pendulum-v1", {}),
        ("Pendulum-v1", {"g": 3}),
        ("MountainCarContinuous-v0", {}),
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_classic_tasks_match_gymnasium_step_by_step(env_id, kwargs, seed):
    reference, native = gymnasium.make(env_id, **kwargs), registry.simulator(env_id)(**kwargs)
    assert (native.observation_space, native.action_space) == (
        reference.observation_space,
        reference.action_space,
    )
    seen = reference.reset(seed=seed)[0]
    np.testing.assert_allclose(native.reset(np.array([seed]))[0], seen, atol=1e-7)
    reference.action_space.seed(seed)
    ends = (False, False)
    while not any(ends):
        action = reference.action_space.sample()
        if "Car" in env_id and "Mountain" in env_id and seed % 2:  # swing, to meet wall and flag
            action = np.float32([np.sign(seen[1]) or 1])
        if env_id == "Acrobot-v1":  # it is chaotic, so each step starts from the same state
            native.set_states(reference.unwrapped.state[None])
            action = 2 * (seen[5] > 0) if seed % 2 else action  # pump, to reach the goal
        seen, reward, *ends, _ = reference.step(action)
        step = native.step(np.array([action]), LANE)
        np.testing.assert_allclose(step.observations[0], seen, atol=2e-3)
        assert step.rewards[0] == pytest.approx(reward, abs=5e-3)
        assert [step.terminated[0], step.truncated[0]] == ends


@given(st.floats(-200, 200))
def test_sincos(angle):
    assert sincos(angle) == pytest.approx((math.sin(angle), math.cos(angle)), abs=1e-12)


def test_the_double_pole_obeys_lagranges_equations():
    masses, halves = np.array([0.1, 0.01]), np.array([0.5, 0.05])

    def rates(_, state, force):
        angles, spins = state[1:3], state[4:]
        inertia = np.diag([1 + masses.sum(), *(4 / 3 * masses * halves**2)])
        inertia[0, 1:] = inertia[1:, 0] = masses * halves * np.cos(angles)
        push = force + (masses * halves * spins**2 * np.sin(angles)).sum()
        torques = masses * halves * 9.8 * np.sin(angles) - 2e-6 * spins
        return [*state[3:], *np.linalg.solve(inertia, [push, *torques])]

    env = DoublePole()
    env.reset(LANE)
    state = env.states()[0]
    for action in (0.1, -0.3, 0.25, 0.0, -0.1, 0.05):
        env.step(np.float32([[action]]), LANE)
        state = solve_ivp(rates, (0, 0.02), state, args=(10 * action,), rtol=1e-9, atol=1e-12).y[
            :, -1
        ]
        np.testing.assert_allclose(env.states()[0], state, atol=1e-4)


def test_the_double_pole_falls_and_can_hide_velocities():
    env = DoublePole(velocities=False)
    assert env.reset(LANE).shape == (1, 3)
    while not (step := env.step(np.float32([[0]]), LANE)).terminated[0]:
        assert step.rewards[0] == 1
    assert 20 < env.steps < 100
    assert not step.success[0]


@pytest.mark.parametrize(
    ("answer", "total", "success"), [(np.logical_xor, 4, True), (np.logical_or, 3, False)]
)
def test_xor_pays_for_right_answers(answer, total, success):
    env, rewards = XOR(), []
    seen = env.reset(np.array([3]))
    for _ in range(4):
        step = env.step(answer(seen[:, :1], seen[:, 1:]).astype("f4"), LANE)
        seen = step.observations
        rewards.append(step.rewards[0])
    assert (sum(rewards), step.success[0], step.terminated[0]) == (total, success, True)


def test_bitflip_flips_the_largest_action():
    env = BitFlip(bits=6)
    seen = env.reset(np.array([1]))
    wrong = int((seen["observation"] != seen["desired_goal"]).sum())
    for left in reversed(range(wrong)):
        step = env.step(abs(seen["observation"] - seen["desired_goal"]), LANE)
        seen = step.observations
        assert (step.rewards[0], step.terminated[0]) == ((-1, False) if left else (0, True))
    assert wrong > 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("simulator", [BitFlip, DoublePole, XOR])
def test_own_tasks_are_gymnasium_environments_too(simulator):
    check_env(as_gymnasium(simulator()).unwrapped, skip_render_check=True)
