import gymnasium
import numpy as np
import pytest

from experiments.fidelity import physics as fidelity
from rlbench import registry
from rlbench.config.compose import compose
from rlbench.envs.factory import env_factory
from rlbench.envs.native.box2d.course import make_course
from rlbench.envs.native.box2d.walker import FINISH, HULL, HardcoreWalker, Walker

EVERY_TASK = pytest.mark.parametrize("env_id", fidelity.WALKERS + fidelity.LANDERS)


@EVERY_TASK
def test_spaces_limits_and_first_observations_are_gymnasiums(env_id):
    native, seeds = registry.simulator(env_id)(), [11, 12, 13, 11]
    for seed, seen in zip(seeds, native.reset(np.array(seeds)), strict=True):
        reference = gymnasium.make(env_id)
        np.testing.assert_allclose(seen, reference.reset(seed=seed)[0], atol=2e-3)
    assert native.observation_space == reference.observation_space
    assert native.action_space == reference.action_space
    assert native.max_steps == reference.spec.max_episode_steps


@pytest.mark.parametrize("hardcore", [False, True])
def test_a_seed_gives_gymnasiums_course_and_nudge(hardcore):
    for seed in range(1000, 1040):
        reference = gymnasium.make("BipedalWalker-v3", hardcore=hardcore).unwrapped
        reference.reset(seed=seed)
        terrain, nudge = make_course(seed, hardcore)
        np.testing.assert_allclose(terrain["heights"][:200], reference.terrain_y, atol=1e-5)
        shapes = [body.fixtures[0].shape.vertices for body in reversed(reference.terrain)]
        boxes = [[*np.min(s, axis=0), *np.max(s, axis=0)] for s in shapes if len(s) == 4]
        ours = [box for box in terrain["boxes"].tolist() if box[0] < 1e3] if hardcore else []
        np.testing.assert_allclose(ours, boxes, atol=1e-5)
        # The nudge is the last number drawn, and all that moves the walker sideways.
        momentum = sum(b.mass * b.linearVelocity.x for b in [reference.hull, *reference.legs])
        assert momentum == pytest.approx(nudge / 50, abs=0.006)


@pytest.mark.parametrize("env_id", fidelity.WALKERS)
@pytest.mark.parametrize("player", [fidelity.scripted, fidelity.random])
def test_each_step_matches_gymnasium(env_id, player):
    episodes = [fidelity.record(env_id, seed, player, max_episode_steps=400) for seed in (1, 2, 4)]
    errors = fidelity.replay(registry.simulator(env_id)(), episodes)
    figures = fidelity.summarise(errors)
    assert figures["flags_agree"] >= 0.99
    assert figures["speed_error_mean"] < 0.005
    assert figures["steps_over_0.1"] < 0.015
    assert figures["ends_differ"] == 0
    assert np.quantile(errors["rewards"], 0.99) < 0.02
    assert np.quantile(errors["observations"][:, 14:].max(axis=1), 0.99) < 0.002


def test_the_far_end_of_the_course_ends_an_episode_without_a_penalty():
    env, lanes = Walker(), np.arange(3)
    env.reset(lanes)
    worlds = env.worlds(lanes)
    poses = worlds["bodies"]["pose"]
    poses["x"] += np.array([[FINISH - 1], [FINISH + 1], [-1]]) - poses["x"][:, [HULL]]
    poses["y"] += 9
    env.set_worlds(lanes, worlds)
    step = env.step(np.zeros((3, 4), "f4"), lanes)
    assert step.terminated.tolist() == [False, True, True]
    assert (step.rewards[1] > 0, step.rewards[2]) == (True, -100)


def test_the_hardcore_keyword_picks_the_course():
    first = [
        env.reset(np.array([3])) for env in (Walker(hardcore=True), HardcoreWalker(), Walker())
    ]
    assert (first[0] == first[1]).all()
    assert (first[0] != first[2]).any()


@pytest.mark.parametrize("strength", [0.0, 0.05])
def test_a_weak_motor_is_as_weak_as_on_the_reference(strength):
    weak = f"env=walker env.kwargs.weak_motor=2 env.kwargs.motor_strength={strength}".split()
    seeds, lanes, plays = np.array([5]), np.arange(1), []
    for settings in (weak, [*weak, "env.backend=gymnasium"], ["env=walker"]):
        env = env_factory(compose(settings).settings.env).build()
        env.reset(seeds)
        steps = [env.step(np.float32([[0.3, -0.4, -2, -0.5]]), lanes) for _ in range(8)]
        plays.append([[*step.observations[0], step.rewards[0]] for step in steps])
    native, reference, healthy = np.array(plays)
    np.testing.assert_allclose(native, reference, atol=0.02)
    assert abs(native - healthy).max() > 0.2


def actions_for(env, seeds, clocks):
    """Jerky actions that depend only on the episode and its clock."""
    waves = np.sin(np.outer(seeds * 0.37 + clocks // 4, [1.1, 2.3, 3.7, 5.3]))
    if env.action_space.shape:
        return np.float32(waves[:, : env.action_space.shape[0]])
    return np.int64(2 * waves[:, 0] + 2)


def twin_of(env):
    twin = type(env)()
    twin.max_steps = env.max_steps
    twin.restore(env.snapshot())
    return twin


def play(env, seeds, steps=150):
    """Each episode's observations and rewards, as bytes."""
    seeds, lanes = np.array(seeds), np.arange(len(seeds))
    logs = [row.tobytes() for row in env.reset(seeds)]
    while len(lanes) and env.steps < steps:
        step = env.step(actions_for(env, seeds[lanes], env.clocks(lanes)), lanes)
        for lane, seen, reward in zip(lanes, step.observations, step.rewards, strict=True):
            logs[lane] += seen.tobytes() + reward.tobytes()
        lanes = lanes[~step.terminated]
    return logs


@EVERY_TASK
def test_a_lanes_bits_do_not_depend_on_its_neighbours(env_id):
    env, seeds = registry.simulator(env_id)(), list(range(100, 153))
    together = play(env, seeds)
    assert len({len(log) for log in together}) > 5  # so lanes were dropped, and others moved
    assert play(env, seeds[::-1]) == together[::-1]
    assert [play(env, [seed])[0] for seed in seeds[::6]] == together[::6]


@EVERY_TASK
def test_a_restarted_lane_plays_as_a_new_one_and_leaves_the_others_alone(env_id):
    env, lanes, seeds = registry.simulator(env_id)(), np.arange(20), 100 + np.arange(20) % 2
    env.max_steps, finished = 90, {}
    logs = [row.tobytes() for row in env.reset(seeds)]
    for now in range(300):
        if now == 40:
            lanes, env = lanes[3:], twin_of(env)
        step = env.step(actions_for(env, seeds[lanes], env.clocks(lanes)), lanes)
        for lane, seen, reward in zip(lanes, step.observations, step.rewards, strict=True):
            logs[lane] += seen.tobytes() + reward.tobytes()
        if len(ended := lanes[step.terminated | step.truncated]):
            finished |= {seeds[lane]: logs[lane] for lane in ended}
            seeds[ended] = 200 + 20 * now + ended
            for lane, seen in zip(ended, env.restart(ended, seeds[ended]), strict=True):
                logs[lane] = seen.tobytes()
    assert len(finished) > 30
    assert play(registry.simulator(env_id)(), list(finished), 90) == list(finished.values())


@pytest.mark.parametrize("env_id", [*fidelity.WALKERS, "LunarLanderContinuous-v3"])
@pytest.mark.parametrize("fault", ["action", np.nan, np.inf])
def test_a_lane_that_is_not_finite_ends_alone(env_id, fault):
    env, lanes = registry.simulator(env_id)(), np.arange(40)
    env.reset(lanes)
    for _ in range(5):
        env.step(actions_for(env, lanes, env.clocks(lanes)), lanes)
    healthy, actions = twin_of(env), actions_for(env, lanes, env.clocks(lanes))
    expected = healthy.step(actions, lanes)
    if fault == "action":
        actions[1, 1] = np.nan
    else:
        world = env.worlds(lanes[1:2])
        world["bodies"]["velocity"]["x"][0, 0] = fault
        env.set_worlds(lanes[1:2], world)
    step, others = env.step(actions, lanes), lanes != 1
    assert np.isnan(step.rewards[1])
    assert step.terminated[1]
    np.testing.assert_array_equal(step.observations[others], expected.observations[others])
    for _ in range(10):
        steps = [each.step(actions[others], lanes[others]) for each in (env, healthy)]
        np.testing.assert_array_equal(steps[0].observations, steps[1].observations)


def test_a_first_step_whose_position_passes_do_not_converge():
    """A trained policy took this one, and leaned on the angle at which it left a knee."""
    action, reference, native = (
        np.float32([0.53, -0.93, -0.27, 0.77]),
        gymnasium.make("BipedalWalker-v3"),
        Walker(),
    )
    reference.reset(seed=1)
    native.reset(np.array([1]))
    seen = native.step(action[None], np.arange(1)).observations[0]
    np.testing.assert_allclose(seen, reference.step(action)[0], atol=0.01)
