"""CarRacing under the compact world model: the fused loop against the general one."""

import numpy as np
import pytest

from rlbench.config.compose import compose
from rlbench.envs.factory import env_factory
from rlbench.launchers.factory import open_launcher
from rlbench.policies.mlp import parameter_count
from rlbench.rollout import fused
from rlbench.rollout.collect import collect
from rlbench.rollout.play import play
from rlbench.rollout.shaping import Shaping

SHORT = Shaping(max_steps=45, patience=21)  # Some cars stall, and leave their seats early.


def population(*overrides, members=1):
    """Return the environment, and a world model with random weights."""
    keys = ["algo=cma", "env=carracing", "model=world_model", "preset=none", "launcher=local"]
    job = compose([*keys, *overrides])
    data = job.build(open_launcher(job.settings.launcher, job.launch_folder)).policy()
    spec, rng = data.spec, np.random.default_rng(0)
    pixels = spec["frame_size"] ** 2 * spec["channels"]
    width, latent, memory = spec["encoder_width"], spec["latent"], spec["memory"]

    def normal(*shape):
        return rng.normal(0, shape[-1] ** -0.5, shape).astype("f4")

    def layer(name, outputs, inputs):
        return {
            name.format("weight"): normal(outputs, inputs),
            name.format("bias"): normal(outputs),
        }

    arrays = {
        "parameters": 4 * normal(members, parameter_count(spec["controller"])),
        "feature_mean": normal(latent + memory),
        "feature_scale": 1 + normal(latent + memory),
        "vision.pixel_mean": 140 + normal(pixels),
        "vision.pixel_scale": (1 + normal(pixels)) / 50,
        **layer("vision.encoder.0.{}", width, pixels),
        **layer("vision.mean.{}", latent, width),
    }
    if memory:
        arrays |= layer("memory.lstm.{}_ih_l0", 4 * memory, latent + 3)
        arrays |= layer("memory.lstm.{}_hh_l0", 4 * memory, memory)
        arrays["memory.input_mean"] = normal(latent + 3)
        arrays["memory.input_scale"] = 1 + normal(latent + 3)
    return env_factory(job.settings.env), data.holding(**arrays)


@pytest.mark.parametrize(
    "model",
    [
        "action_repeat=2",
        "action_repeat=1 memory=0 hidden=[8] latent=5 frame_size=16",
        "action_repeat=3 memory=32 latent=20 encoder_width=70 frame_size=48 grey=false",
    ],
)
def test_every_step_is_within_1e_5_of_the_general_loops(model):
    """The general parts are led along the fused episodes, since small gaps would grow."""
    factory, data = population(*(f"model.{key}" for key in model.split()), members=6)
    seeds, members = np.arange(21) % 4, np.repeat(np.arange(6), [12, 3, 3, 1, 1, 1])
    policy = data.build()
    simulator = factory.build(policy.view)
    assert fused.variants_of(simulator, policy)
    steps, episodes = collect(factory, data.build(), seeds, SHORT, members)
    assert len(set(episodes.lengths)) > 1
    assert steps.observations == ()

    seen = simulator.reset(seeds)
    policy.start(members)
    for age in range(episodes.lengths.max()):
        step = steps.take(steps.age == age)
        np.testing.assert_allclose(policy.act(seen, step.lane).actions, step.actions, atol=1e-5)
        outcome = simulator.step(step.actions, step.lane)
        np.testing.assert_array_equal(outcome.rewards, step.rewards)
        seen = outcome.observations[~step.ended]


def test_an_episode_has_the_same_bits_in_any_seat_and_company():
    """Those that wait for a seat begin on steps at which others are repeating their actions."""
    factory, data = population("model.action_repeat=3", members=30)
    seeds, members = np.arange(150) % 5, np.arange(150) // 5
    shaping = Shaping(max_steps=200, patience=20)
    crowd = play(factory, data.build(), seeds, members, shaping)
    assert len(set(crowd.lengths % 3)) == 3
    for lane in range(0, 150, 7):
        alone = play(factory, data.build(), seeds[[lane]], members[[lane]], shaping)
        assert (alone.returns[0], alone.lengths[0]) == (crowd.returns[lane], crowd.lengths[lane])


def test_a_member_gone_nan_spoils_only_its_own_episodes():
    factory, data = population(members=2)
    data.arrays["parameters"][1] = np.nan
    played = play(factory, data.build(), np.arange(6), np.arange(6) % 2, SHORT)
    assert np.isnan(played.returns).tolist() == [False, True] * 3


def test_frames_that_must_be_resized_take_the_general_loop():
    factory, data = population("model.frame_size=20")
    policy = data.build()
    assert not fused.variants_of(factory.build(policy.view), policy)
    assert np.isfinite(play(factory, policy, np.arange(2), None, SHORT).returns).all()
