"""The fused loop against the general one, which a policy takes when it is told not to fuse."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

from rlbench.algos.off_policy.exploration import AddedNoise, EpsilonGreedy, SampledActions
from rlbench.algos.on_policy.experience import Sampler
from rlbench.config.compose import compose
from rlbench.envs import spaces
from rlbench.envs.factory import env_factory
from rlbench.envs.native.packed import PackedEnv
from rlbench.launchers.factory import open_launcher
from rlbench.policies.mlp import parameter_count
from rlbench.rollout import sample
from rlbench.rollout.collect import collect
from rlbench.rollout.play import play
from rlbench.rollout.shaping import Shaping
from rlbench.rollout.unroll import Lanes, unroll

SHORT = Shaping(max_steps=40)


def population(*overrides, members=1, more_outputs=1):
    """Return an environment, and a policy with random weights and a normaliser."""
    job = compose(["algo=openes", "preset=none", "launcher=local", *overrides])
    data = job.build(open_launcher(job.settings.launcher, job.launch_folder)).policy()
    network = data.spec["network"] | {"outputs": data.spec["network"]["outputs"] * more_outputs}
    rng = np.random.default_rng(0)
    inputs = network["inputs"]
    size = data.arrays["parameters"].size if more_outputs == 1 else parameter_count(network)
    data = dataclasses.replace(data, spec=data.spec | {"network": network}).holding(
        parameters=rng.normal(0, 0.3, (members, size)).astype("f4"),
        input_mean=rng.normal(0, 0.01, inputs),
        input_scale=rng.uniform(0.5, 20, inputs),
    )
    return env_factory(job.settings.env), data


def users_sampler(policy, rng, strength):
    return sample.Sampler(policy, np.float32(strength), rng)


def general(policy):
    assert policy.fusable
    policy.fusable = False
    return policy


def assert_alike(found, expected, tolerance=1e-4):
    def check(a, b):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        np.testing.assert_allclose(a, b, atol=tolerance, rtol=tolerance)

    spaces.map_batch(check, tuple(found), tuple(expected))


@pytest.mark.parametrize("model", ["linear", "mlp", "rnn", "hebbian"])
@pytest.mark.parametrize(
    "env", ["pendulum", "cartpole", "acrobot", "mountaincar", "doublepole", "lander", "walker"]
)
def test_every_step_is_within_1e_5_of_the_general_loops(env, model):
    """The general parts are led along the fused episodes, since small gaps would grow."""
    factory, data = population(f"env={env}", f"model={model}", members=3)
    seeds = np.arange(21) % 9
    members = np.repeat([0, 1, 2], [17, 3, 1])
    steps, episodes = collect(factory, data.build(), seeds, SHORT, members)

    simulator, policy = factory.build(None), data.build()
    assert isinstance(simulator, PackedEnv)
    seen = simulator.reset(seeds)
    policy.start(members)
    for age in range(episodes.lengths.max()):
        step = steps.take(steps.age == age)
        np.testing.assert_array_equal(seen, step.observations)
        np.testing.assert_allclose(policy.act(seen, step.lane).actions, step.actions, atol=1e-5)
        outcome = simulator.step(step.actions, step.lane)
        np.testing.assert_array_equal(outcome.rewards, step.rewards)
        np.testing.assert_array_equal(outcome.terminated, step.terminated)
        seen = outcome.observations[~step.ended]
    np.testing.assert_allclose(episodes.returns, np.bincount(steps.lane, steps.rewards))


@pytest.mark.parametrize("env", ["cartpole", "lander"])
def test_an_episode_has_the_same_bits_in_any_seat_and_company(env):
    factory, data = population(f"env={env}", "model=mlp", members=30)
    seeds = np.arange(300) % 11
    members = np.sort(np.random.default_rng(0).geometric(0.1, 300).clip(0, 29))
    crowd = play(factory, data.build(), seeds, members)
    assert len(set(crowd.lengths)) > 5
    for lane in (0, 63, 64, 170, 299):
        alone = play(factory, data.build(), seeds[[lane]], members[[lane]])
        assert (alone.returns[0], alone.lengths[0]) == (crowd.returns[lane], crowd.lengths[lane])


@pytest.mark.parametrize(
    ("overrides", "shaping"),
    [
        (["env=cartpole"], Shaping(scale=2, offset=-1, high=0.5)),
        (["env=pendulum"], Shaping(low=-3, patience=7, cut_step_reward=-2, horizon=30)),
        (["env=pendulum", "env.tasks=[{g:1},{g:9},{g:4}]"], Shaping(max_steps=12)),
        (["env=doublepole", "env.max_steps=6"], Shaping()),
    ],
)
def test_totals_and_statistics_are_the_general_loops(overrides, shaping):
    factory, data = population(*overrides, "model=mlp", members=20)
    # There are strays, but not more than are kept, since the two loops would sample others.
    data = data.holding(input_scale=np.full_like(data.arrays["input_scale"], 5.0))
    seeds, members = np.arange(80) % 10, np.arange(80) // 4
    found = play(factory, data.build(), seeds, members, shaping)
    expected = play(factory, general(data.build()), seeds, members, shaping)
    assert_alike(found[:5], expected[:5])
    assert found.seen.samples == expected.seen.samples
    assert_alike(found.seen[1:], expected.seen[1:], 1e-3)


def test_a_member_gone_nan_spoils_only_its_own_episodes():
    factory, data = population("env=pendulum", "model=mlp", members=2)
    data.arrays["parameters"][1] = np.nan
    played = play(factory, data.build(), np.arange(20), np.arange(20) % 2)
    assert np.isnan(played.returns).tolist() == [False, True] * 10
    assert (played.seen.samples, np.isfinite(played.seen.mean).all()) == (2000, True)


@pytest.mark.parametrize(
    ("env", "more_outputs", "arrays"),
    [("pendulum", 1, {"log_std": np.zeros(1, "f4")}), ("pendulum", 2, {}), ("acrobot", 1, {})],
)
def test_sampled_actions_follow_each_episodes_seed(env, more_outputs, arrays):
    factory, data = population(f"env={env}", "model=linear", more_outputs=more_outputs)
    data = data.holding(input_scale=data.arrays["input_scale"] / 50)
    sampled = data.with_sampling(**arrays).acting("sampled")
    seeds, past_a_window = np.arange(5), Shaping(max_steps=70)
    found = play(factory, sampled.build(), seeds, None, past_a_window)
    steps, _ = collect(factory, sampled.build(), seeds, past_a_window)
    expected_steps, expected = collect(factory, general(sampled.build()), seeds, past_a_window)
    assert_alike(found[:3], expected[:3], 1e-3)
    assert_alike(steps, expected_steps, 1e-3)
    assert steps.actions.std() > 0.3


@pytest.mark.parametrize(
    ("env", "model", "explorer", "arguments"),
    [
        ("pendulum", "mlp", Sampler, ()),
        ("cartpole", "mlp", Sampler, ()),
        ("cartpole", "rnn", Sampler, ()),
        ("cartpole", "hebbian", Sampler, ()),
        ("pendulum", "mlp", users_sampler, (0.5,)),
        ("cartpole", "mlp", users_sampler, (1.0,)),
        ("pendulum", "mlp", AddedNoise, (0.3, 0.2, 0.0)),
        ("pendulum", "mlp", AddedNoise, (0.0, 1.0, 1.0)),
        ("pendulum", "mlp", SampledActions, (0.0,)),
        ("cartpole", "mlp", EpsilonGreedy, (0.4, 3.0)),
    ],
)
@pytest.mark.parametrize("count", [1, 20])
def test_rounds_are_the_general_loops(env, model, explorer, arguments, count):
    more = 2 if explorer is SampledActions else 1
    factory, data = population(f"env={env}", f"model={model}", more_outputs=more)
    data = data.holding(log_std=np.zeros(1, "f4"), input_scale=data.arrays["input_scale"] / 20)

    def rounds(fuses):
        simulator = factory.build(None)
        lanes = Lanes.begin(simulator, np.arange(count))
        for number in (1, 2):
            policy = explorer(data, np.random.default_rng(number), *arguments)
            policy = policy if fuses else general(policy)
            played = unroll(simulator, policy, lanes, 30, 1000 * number, Shaping(max_steps=13))
            snapshot, lanes = simulator.snapshot(), played.lanes
            simulator = factory.build(None)
            simulator.restore(snapshot)
            yield played, simulator.clocks(np.arange(count))

    for (found, clocks), (expected, expected_clocks) in zip(
        rounds(True), rounds(False), strict=True
    ):
        assert len(found.episodes.returns) >= 2 * count
        assert_alike(found.episodes[2:5], expected.episodes[2:5])
        assert_alike((found.lanes.seeds, clocks), (expected.lanes.seeds, expected_clocks))
        if arguments == (
            0.0,
            1.0,
            1.0,
        ):  # Two kinds of noise are drawn in another order.
            np.testing.assert_allclose(
                found.trajectory.actions, 2 * found.trajectory.extras["drawn"]
            )
            assert found.trajectory.actions.std() > 0.8
            continue
        assert_alike(found.trajectory, expected.trajectory)
        assert_alike(found.episodes[:2], expected.episodes[:2])
        assert_alike(found.lanes[1:], expected.lanes[1:])


def test_genomes_play_as_in_the_general_loop():
    job = compose(["algo=neat", "env=cartpole", "preset=none", "launcher=local"])
    algorithm = job.build(open_launcher(job.settings.launcher, job.launch_folder))
    algorithm.step()
    factory, data, seeds = env_factory(job.settings.env), algorithm.policy(), np.arange(20)
    found, _ = collect(factory, data.build(), seeds, SHORT)
    assert_alike(found, collect(factory, general(data.build()), seeds, SHORT)[0])


def test_the_manuals_simulator_plays():
    page = Path(__file__).parents[2] / "docs" / "compiled.md"
    names = {}
    exec(page.read_text().split("```python")[1].split("```")[0], names)
    slider = names["Slider"]()
    [[place, _]] = slider.reset(np.array([0]))
    step = slider.step(np.float32([[2]]), np.array([0]))
    np.testing.assert_allclose(step.observations, [[place + 0.01, 0.1]], rtol=1e-6)
    assert step.rewards == pytest.approx(-abs(place + 0.01))
