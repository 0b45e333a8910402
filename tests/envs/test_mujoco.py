"""The native MuJoCo tasks, against Gymnasium's."""

import dataclasses
import inspect
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from rlbench import registry
from rlbench.config.compose import compose
from rlbench.envs.backends import instances, sources
from rlbench.envs.factory import build_env
from rlbench.envs.native.mujoco import robots
from rlbench.errors import InputError
from tests.helpers import env_of

TASKS = ["Hopper-v5", "Walker2d-v5", "HalfCheetah-v5", "Swimmer-v5", "Ant-v5"]
HOPPER = (robots.ASSETS / "hopper.xml").read_text()


def follow(env_id, kwargs, steps):
    """Play random actions on both, from Gymnasium's states, and hold each step to Gymnasium's."""
    settings = dataclasses.replace(env_of(f"env={env_id}"), kwargs=kwargs)
    reference = instances.make(settings, kwargs)
    native = build_env(settings)
    assert native.observation_space == reference.observation_space
    assert native.action_space == reference.action_space
    assert native.max_steps == reference.spec.max_episode_steps
    rng = np.random.default_rng(0)
    errors = []
    ended = True
    for seed in range(steps):
        if ended:
            first = native.reset(np.array([seed]))[0]
            np.testing.assert_array_equal(first, reference.reset(seed=seed)[0].astype("f4"))
        state = native.states()
        known = reference.unwrapped.state_vector()
        state[0, : len(known)] = known
        native.set_states(state)
        action = rng.uniform(-1.2, 1.2, native.action_space.shape).astype("f4")
        step = native.step(action[None], np.array([0]))
        seen, reward, ended, _, _ = reference.step(action)
        assert step.terminated[0] == ended
        assert step.rewards[0] == pytest.approx(reward, abs=1e-3)
        errors.append(abs(step.observations[0] - seen).max())
    assert np.median(errors) < 1e-4
    assert max(errors) < 1e-2


@pytest.mark.parametrize("env_id", TASKS)
def test_a_task_starts_and_steps_as_gymnasiums(env_id):
    follow(env_id, {}, 300)


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("Hopper-v5", {"terminate_when_unhealthy": False, "healthy_state_range": (-3, 3)}),
        ("Hopper-v5", {"weak_motor": 1, "motor_strength": 0.3}),
        ("HalfCheetah-v5", {"weak_motor": 0}),
        ("Walker2d-v5", {"xml_file": "swimmer.xml", "healthy_z_range": [-0.05, 0.05]}),
        (
            "Swimmer-v5",
            {
                "frame_skip": 2,
                "forward_reward_weight": -2,
                "ctrl_cost_weight": 0.3,
                "reset_noise_scale": 0.5,
                "exclude_current_positions_from_observation": False,
            },
        ),
        (
            "Ant-v5",
            {
                "main_body": "aux_2",
                "contact_force_range": [0.5, 30],
                "include_cfrc_ext_in_observation": False,
                "healthy_reward": 3,
                "healthy_z_range": [0.4, 0.9],
            },
        ),
    ],
)
def test_kwargs_are_honoured(env_id, kwargs):
    follow(env_id, kwargs, 150)


@pytest.mark.parametrize("env_id", TASKS)
def test_the_kwargs_and_their_defaults_are_gymnasiums(env_id):
    def defaults(factory):
        return {key: each.default for key, each in inspect.signature(factory).parameters.items()}

    ours = defaults(registry.simulator(env_id))
    theirs = defaults(sources.creator(gymnasium.spec(env_id).entry_point))
    del ours["weak_motor"], ours["motor_strength"]
    del theirs["default_camera_config"], theirs["kwargs"]
    assert ours == theirs


def test_a_motor_without_strength_does_nothing():
    env = registry.simulator("HalfCheetah-v5")(weak_motor=2)
    env.reset(np.array([5, 5, 5]))
    seen = env.step(np.eye(6, dtype="f4")[[2, 2, 3]] * [[1], [-1], [1]], np.arange(3)).observations
    assert (seen[0] == seen[1]).all()
    assert (seen[0] != seen[2]).any()


@pytest.mark.parametrize("env_id", TASKS)
def test_a_lane_does_not_depend_on_its_neighbours(env_id):
    rng = np.random.default_rng(1)
    simulator = registry.simulator(env_id)
    actions = rng.uniform(-1, 1, (150, 21, *simulator().action_space.shape)).astype("f4")
    actions[40, 3] = np.nan

    def play(chosen):
        env = simulator()
        env.reset(chosen)
        steps = [env.step(action[chosen], np.arange(len(chosen))) for action in actions]
        return np.array([np.column_stack([step.observations, step.rewards]) for step in steps])

    together = play(np.arange(21))
    assert np.isnan(together[40, :, -1]).tolist() == [lane == 3 for lane in range(21)]
    for chosen in [2], [20, 7, 11]:
        np.testing.assert_array_equal(play(np.array(chosen)), together[:, chosen])


def test_far_from_the_start_a_step_is_the_same():
    env = registry.simulator("HalfCheetah-v5")()
    env.reset(np.array([1, 1]))
    states = env.states()
    states[1, 0] = 5000
    env.set_states(states)
    step = env.step(np.ones((2, 6), "f4"), np.arange(2))
    assert step.rewards[0] == step.rewards[1]


def test_a_robot_of_ones_own_is_compiled_and_read_again_when_it_changes():
    Path("robot.xml").write_text('<mujoco><include file="parts.xml"/></mujoco>')
    for gear in "90", "30":
        text = HOPPER.replace('gear="200.0"', f'gear="{gear}"').replace("\n", "\r\n")
        Path("parts.xml").write_text(text, encoding="utf-8-sig")
        assert env_of("env=hopper", "env.kwargs.xml_file=./robot.xml").backend == "native"
        follow("Hopper-v5", {"xml_file": "./robot.xml"}, 30)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('0.195" type="capsule"', '0.1 0.1" type="box"', "no sphere or capsule (geom 'foot_geom')"),
        ('name="leg_joint"', 'name="leg_joint" frictionloss="1"', "frictionloss of joint 'leg_j"),
        ('integrator="RK4"', 'integrator="implicit"', "integrator"),
        ('integrator="RK4"', 'cone="elliptic"', "the option cone"),
        ('name="floor"', 'name="floor" euler="0 5 0"', "level plane (geom 'floor')"),
        ('condim="1"', 'condim="3"', "friction between its own geoms"),
        ("<actuator>", '<actuator><position joint="rooty"/>', "biastype of actuator 0"),
        ("<asset>", '<equality><joint joint1="rooty"/></equality><asset>', "equality constraints"),
        ("</worldbody>", '<body><freejoint/><geom size="1"/></body></worldbody>', "one body"),
    ],
)
def test_what_the_engine_lacks_is_named_and_left_to_mujoco(old, new, named):
    assert old in HOPPER
    Path("robot.xml").write_text(HOPPER.replace(old, new))
    own = ["env=hopper", "env.kwargs.xml_file=./robot.xml"]
    assert env_of(*own).backend == "gymnasium"
    with pytest.raises(InputError) as refusal:
        env_of(*own, "env.backend=native")
    assert named in str(refusal.value)


def test_check_says_why_a_robot_is_not_compiled(cli):
    settings = ["env=ant", "env.kwargs.xml_file=humanoid.xml", "env.max_steps=2"]
    output = cli("check", "algo=random", "algo.population=2", "budget.iterations=1", *settings)
    said = " ".join(output.split())
    assert "Backend gymnasium" in said
    assert "tendons" in said


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("env.kwargs.xml_file=robot.xml", "must begin with ./"),
        ("env.kwargs.xml_file=./broken.xml", "MuJoCo cannot load"),
        ("env.kwargs.frame_skip=0", "frame_skip"),
        ("env.kwargs.healthy_z_range=1", "healthy_z_range"),
        ("env.kwargs.main_body=tail", "no body 'tail'"),
        ("env.kwargs.weak_motor=8", "weak_motor: must be a whole number from 0 to 7"),
        ("env.kwargs.weak_motor=8 env.backend=gymnasium", "weak_motor: must be a whole number"),
        ("env.kwargs.weak_motor=0 env.kwargs.motor_strength=-1", "motor_strength"),
    ],
)
def test_a_wrong_kwarg_is_refused(settings, named):
    Path("broken.xml").write_text("<mujoco>")
    with pytest.raises(InputError, match=named):
        compose(["env=ant", *settings.split()])
