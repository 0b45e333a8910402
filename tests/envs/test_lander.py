import numpy as np
import pytest

from experiments.fidelity import physics as fidelity
from rlbench import registry
from rlbench.envs.native.adapters import LANE
from rlbench.envs.native.box2d.lander import Lander
from rlbench.errors import InputError
from rlbench.kernels.rigid.machine import Effort

WINDY = {"gravity": -6.0, "enable_wind": True, "wind_power": 9.0, "turbulence_power": 1.0}


@pytest.mark.parametrize("env_id", fidelity.LANDERS)
@pytest.mark.parametrize("kwargs", [{}, WINDY], ids=["calm", "windy"])
@pytest.mark.parametrize("player", [fidelity.scripted, fidelity.random])
def test_each_step_matches_gymnasium(env_id, kwargs, player):
    episodes = [fidelity.record(env_id, seed, player, **kwargs) for seed in range(1000, 1004)]
    errors = fidelity.replay(registry.simulator(env_id)(**kwargs), episodes)
    figures = fidelity.summarise(errors)
    assert figures["flags_agree"] >= 0.99
    assert np.quantile(errors["observations"].max(axis=1), 0.98) < 0.005
    assert np.median(errors["rewards"]) < 1e-3


@pytest.mark.parametrize("seed", range(1000, 1004))
def test_with_box2ds_effort_a_whole_landing_is_gymnasiums(seed):
    episode = fidelity.record("LunarLanderContinuous-v3", seed, fidelity.scripted)
    env = Lander(continuous=True)
    env.effort = Effort()
    env.reset(np.array([seed]))
    steps = [env.step(action[None], LANE) for action in episode.actions]
    seen = np.concatenate([step.observations for step in steps])
    np.testing.assert_allclose(seen, episode.observations[1:], atol=2e-3)
    assert [step.terminated[0] for step in steps] == [False] * (len(steps) - 1) + [True]
    assert steps[-1].rewards[0] == episode.rewards[-1] == 100


def test_as_shipped_the_scripted_pilot_earns_what_it_does_on_gymnasium():
    gaps = []
    for seed in range(1000, 1008):
        episode = fidelity.record("LunarLanderContinuous-v3", seed, fidelity.scripted)
        env, total, ended = Lander(continuous=True), 0.0, False
        env.unwrapped, seen = env, env.reset(np.array([seed]))
        while not ended:
            seen, rewards, *ends = env.step(fidelity.heuristic(env, seen[0])[None], LANE)[:4]
            total, ended = total + rewards[0], np.any(ends)
        gaps.append(total - episode.rewards.sum())
    assert np.median(np.abs(gaps)) < 1


@pytest.mark.parametrize(
    ("action", "ending"), [(0, "crashes"), (3, "crashes"), (2, "flies out of the picture")]
)
def test_one_engine_alone_ends_badly_when_it_does_on_gymnasium(action, ending):
    episode = fidelity.record("LunarLander-v3", 1001, lambda _: lambda _: action)
    env = Lander()
    env.reset(np.array([1001]))
    steps = [env.step(np.array([action]), LANE) for _ in episode.actions]
    assert [step.terminated[0] for step in steps] == [False] * (len(steps) - 1) + [True]
    assert steps[-1].rewards[0] == -100
    assert (abs(steps[-1].observations[0, 0]) >= 1) == (ending != "crashes")


@pytest.mark.parametrize(
    "kwargs",
    [{"gravity": 0}, {"gravity": -12}, {"gravity": 3}, {"wind_power": "a"}, {"enable_wind": "no"}],
)
def test_a_bad_argument_is_refused_by_name(kwargs):
    with pytest.raises(InputError, match=f"env.kwargs.{next(iter(kwargs))}"):
        Lander(**kwargs)
