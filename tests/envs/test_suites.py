"""Standard suites by name: Atari, DeepMind Control, and MuJoCo on EnvPool."""

import contextlib
import dataclasses

import gymnasium
import numpy as np
import pytest

from rlbench import registry
from rlbench.config.compose import compose
from rlbench.envs.factory import build_env, describe_env
from rlbench.errors import InputError
from tests.helpers import env_of

PAIR = np.arange(2)
LINEAR = ["algo=ars", "model=linear"]


def test_atari_follows_the_v5_protocol():
    job = compose([*LINEAR, "env=ALE/Pong-v5"])
    env = job.settings.env
    assert (env.backend, env.reference(), job.info.max_steps) == ("vector", env, 27_000)
    assert (job.info.observation_space.shape, job.info.action_space.n) == ((4, 84, 84), 6)
    assert "autoreset_mode" not in gymnasium.vector.VectorEnv.metadata


@pytest.mark.parametrize("sticky", [True, False])
def test_atari_actions_stick_by_each_lanes_seed(sticky):
    more = [] if sticky else ["env.kwargs.repeat_action_probability=0"]
    with contextlib.closing(build_env(env_of(*LINEAR, "env=ALE/Pong-v5", *more))) as games:
        games.reset(np.array([1, 2, 1]))
        steps = [games.step(np.full(3, 2 + time % 2), np.arange(3)) for time in range(40)]
    first, other, twin = np.stack([step.observations for step in steps], axis=1)
    assert (first == twin).all()
    assert (first != other).any() == sticky


def test_atari_scores_are_unclipped_and_a_cut_game_keeps_its_last_frames():
    env = env_of(*LINEAR, "env=ALE/MsPacman-v5", "env.max_steps=100")
    with contextlib.closing(build_env(env)) as games:
        first = games.reset(PAIR[:1])
        steps = [games.step(PAIR[:1], PAIR[:1]) for _ in range(100)]
        again = games.restart(PAIR[:1], PAIR[1:])
    assert {step.rewards[0] for step in steps} == {0, 10}
    assert [bool(step.truncated[0]) for step in steps] == [False] * 99 + [True]
    np.testing.assert_equal(steps[-1].observations[0, :3], steps[-2].observations[0, 1:])
    np.testing.assert_equal(again, first)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("env=ALE/Pang-v5", "Did you mean 'ALE/Pong-v5'"),
        ("env=ALE/Pong-v5 env.kwargs.obs_type=ram", "env=ale_py:ALE/Pong-v5"),
        ("env=dmc env.kwargs.task=cheetah-rum", "Did you mean 'cheetah-run'"),
        ("env=dmc env.kwargs.domain=cheetah", "env.kwargs.domain"),
    ],
)
def test_a_wrong_name_is_refused(settings, named):
    with pytest.raises(InputError, match=named):
        compose(["algo=ppo", *settings.split()])


@pytest.mark.parametrize(("name", "extra"), [("ALE/Pong-v5", "atari"), ("dmc", "envpool")])
def test_a_missing_extra_is_named(name, extra, monkeypatch):
    monkeypatch.setattr("rlbench.errors.installed", lambda module: False)
    with pytest.raises(InputError, match=rf"\.\[{extra}\]"):
        compose(["algo=ppo", f"env={name}"])


@pytest.mark.parametrize(
    ("task", "inputs", "outputs"),
    [("cheetah-run", 17, 6), ("walker-walk", 24, 6), ("ball_in_cup-catch", 8, 2)],
)
def test_a_control_task_plays_the_same_in_a_pool_and_inside_wrappers(task, inputs, outputs):
    settings = ["env=dmc", f"env.kwargs.task={task}"]
    pooled = env_of(*settings)
    wrapped = env_of(*settings, "env.wrappers=[tests.odd.doubled]")
    assert (pooled.backend, wrapped.backend, pooled.reference()) == ("envpool", "gymnasium", pooled)
    assert describe_env(pooled).max_steps == describe_env(wrapped).max_steps == 1000
    batches, actions = [build_env(pooled), build_env(wrapped)], np.full((2, outputs), 0.5)
    first = [batch.reset(PAIR + 3) for batch in batches]
    plain, doubled = (batch.step(actions, PAIR) for batch in batches)
    assert first[0].shape == (2, *describe_env(pooled).observation_space.shape) == (2, inputs)
    np.testing.assert_equal(plain.observations, doubled.observations)
    np.testing.assert_equal(2 * plain.rewards, doubled.rewards)


def test_a_control_task_plays_as_it_does_with_envpools_own_textures():
    import envpool

    ours, actions = build_env(env_of("env=dmc")), np.full((2, 6), 0.5)
    theirs = envpool.make_gymnasium(
        "CheetahRun-v1", num_envs=2, num_threads=1, env_seed=PAIR.tolist()
    )
    np.testing.assert_equal(ours.reset(PAIR), ours.observed(theirs.reset()[0]))
    for _ in range(30):
        step, (observations, rewards, *_) = ours.step(actions, PAIR), theirs.step(actions)
        np.testing.assert_equal(step.observations, ours.observed(observations))
        np.testing.assert_equal(step.rewards, rewards)


def test_a_pools_lane_restarts_while_the_others_go_on():
    env = env_of("env=halfcheetah", "env.max_steps=3", "env.backend=envpool")
    disturbed, calm, actions = build_env(env), build_env(env), np.zeros((2, 6), np.float32)
    for pool in (disturbed, calm):
        first = pool.reset(PAIR)
        pool.step(actions, PAIR)
    built = disturbed.pool
    assert (disturbed.restart(PAIR[1:], np.array([9])) != first[1]).all()
    steps = [disturbed.step(actions, PAIR) for _ in range(2)]
    np.testing.assert_equal(steps[0].observations[0], calm.step(actions, PAIR).observations[0])
    assert steps[1].truncated.tolist() == [True, False]
    disturbed.restart(PAIR[:1], np.array([10]))
    last = disturbed.step(actions, PAIR)
    assert last.truncated.tolist() == [False, True]
    assert last.rewards.all()  # A dummy step would pay nothing.
    assert disturbed.pool is built


def put_at(reference, seen):
    """Give Gymnasium's environment the state that a first observation shows."""
    body, name = reference.unwrapped, reference.spec.name
    position, speed = body.init_qpos.copy(), np.zeros_like(body.init_qvel)
    if name == "Reacher":
        position[:], speed[:2] = [*np.arctan2(seen[2:4], seen[:2]), *seen[4:6]], seen[6:8]
    elif name == "Pusher":
        body.set_state(position, speed)
        shift = seen[17:19] - body.get_body_com("object")[:2]
        position[:7], speed[:7] = seen[:7], seen[7:14]
        position[7:9] += shift[::-1]
    elif name == "InvertedDoublePendulum":
        position[:], speed[:] = [seen[0], *np.arctan2(seen[1:3], seen[3:5])], seen[5:8]
    else:  # It hides where it is on the ground, which changes nothing.
        hidden = body.observation_structure.get("skipped_qpos", 0)
        position[hidden:] = seen[: len(position) - hidden]
        speed[:] = seen[len(position) - hidden :][: len(speed)]
    body.set_state(position, speed)


@pytest.mark.parametrize("env_id", [name for name, task in registry.TASKS.items() if task.envpool])
def test_envpool_agrees_with_gymnasium(env_id):
    env, reference = env_of(f"env={env_id}"), gymnasium.make(env_id)
    assert env.backend == ("native" if registry.task(env_id).native else "envpool")
    env = dataclasses.replace(env, backend="envpool")
    pool = build_env(env)
    pool.reset(PAIR[:1])
    ours = np.concatenate([pool.restart(PAIR[:1], PAIR[:1]) for _ in range(400)])
    theirs = np.array([reference.reset(seed=seed)[0] for seed in range(400)])
    assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 0.3 * theirs.std(axis=0) + 1e-6).all()
    np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.3, atol=1e-6)

    put_at(reference, ours[-1])
    reference.action_space.seed(0)
    for _ in range(30):
        action = reference.action_space.sample()
        seen, reward, terminated, _, _ = reference.step(action)
        step = pool.step(action[None], PAIR[:1])
        np.testing.assert_allclose(step.observations[0], seen, atol=1e-4)
        assert (step.rewards[0], step.terminated[0]) == (
            pytest.approx(reward, abs=1e-4),
            terminated,
        )
        if terminated:
            break
