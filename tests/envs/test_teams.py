import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from pettingzoo.test import parallel_api_test, parallel_seed_test

import rlbench
from experiments.scores.comm_baselines import nearest_apple, scripted
from rlbench.envs.factory import build_env
from rlbench.envs.native.adapters import LANE
from rlbench.envs.native.gathering import APPLES, Gathering
from rlbench.envs.native.parallel import NativeParallelEnv
from rlbench.envs.native.predator_prey import PredatorPrey
from rlbench.envs.native.riddles import TELL, Signal, Switch
from rlbench.envs.native.traffic import LEVELS, Traffic
from rlbench.envs.teams import Team
from rlbench.errors import InputError
from rlbench.usercode import lookup
from tests.helpers import BRIEF, env_of, train

UP, DOWN, LEFT, RIGHT = range(4)
TEAMS = [
    Signal,
    Switch,
    lambda: Switch(4),
    PredatorPrey,
    *(lambda v=v: Traffic(v) for v in LEVELS),
    *(lambda v=v: Gathering(v) for v in ("vector", "window", "image")),
]


@pytest.mark.parametrize("make", TEAMS)
def test_pettingzoos_api(make):
    parallel_api_test(NativeParallelEnv(make()), num_cycles=120)
    parallel_seed_test(lambda: NativeParallelEnv(make()), num_cycles=1)
    env = NativeParallelEnv(make())
    for agent, seen in env.reset(seed=0)[0].items():
        assert env.observation_space(agent).contains(seen)
    assert env.render().shape[2] == 3


@pytest.mark.parametrize(
    "task",
    [
        *("env=signal", "env=switch", "env=gathering env.kwargs.view=window"),
        *("env=traffic", "env=predator_prey env.kwargs.size=3"),
    ],
)
def test_both_backends_give_the_same_batches(task):
    native, wrapped = (
        build_env(env_of("algo=dial", *task.split(), f"env.backend={b}"))
        for b in ("native", "pettingzoo")
    )
    lanes, rng = np.arange(5), np.random.default_rng(0)
    seen = [env.reset(lanes) for env in (native, wrapped)]
    while len(lanes):
        assert seen[0].keys() == seen[1].keys()
        for key in seen[0].keys() - {"acting"}:
            np.testing.assert_array_equal(seen[0][key], seen[1][key])
        actions = (rng.random(seen[0]["masks"].shape) + seen[0]["masks"]).argmax(-1)
        steps = [env.step(actions, lanes) for env in (native, wrapped)]
        np.testing.assert_array_equal(steps[0].rewards, steps[1].rewards)
        np.testing.assert_array_equal(steps[0].terminated, steps[1].terminated)
        going = ~(steps[0].terminated | steps[0].truncated)
        lanes, seen = (
            lanes[going],
            [{k: v[going] for k, v in s.observations.items()} for s in steps],
        )


@pytest.mark.parametrize(
    ("places", "moves", "after"),
    [
        ([0, 5, 30, 5], [RIGHT, RIGHT], [1, 5, 29, 5]),  # the second agent's moves are turned
        ([0, 5, 30, 5], [LEFT, UP], [0, 5, 30, 6]),  # off the grid
        ([4, 1, 6, 1], [RIGHT, RIGHT], [4, 1, 6, 1]),  # they meet
        ([4, 1, 5, 1], [RIGHT, RIGHT], [4, 1, 5, 1]),  # they swap
        ([4, 1, 5, 1], [RIGHT, LEFT], [5, 1, 6, 1]),  # one follows the other
    ],
)
def test_gathering_moves(places, moves, after):
    env = Gathering(start=[*places, *[0] * 13])
    env.reset(LANE)
    env.step(np.array([moves]), LANE)
    assert env.state[0, :4].tolist() == after


def test_apples_are_eaten_and_grow_back():
    assert APPLES[:4].tolist() == [[13, 5], [14, 5], [14, 4], [14, 6]]
    env, lanes = Gathering(start=[12, 5, 30, 5, *[0] * 13]), np.arange(2000)
    env.reset(lanes)
    step = env.step(np.tile([RIGHT, LEFT], (2000, 1)), lanes)
    assert (step.agent_rewards == [1, 0]).all()
    assert (env.state[:, 4] == 4).all()
    env.step(np.tile([LEFT, LEFT], (2000, 1)), lanes)
    assert (env.state[:, 4] == 3).mean() == pytest.approx(0.6, abs=0.04)


@pytest.mark.parametrize("view", ["vector", "window", "image"])
def test_the_second_agent_sees_the_world_turned(view):
    first, second = Gathering(view).observe(np.array([[13, 4, 17, 6, 2, *[0] * 11, 2]]))[
        "features"
    ][0]
    np.testing.assert_array_equal(first, second)
    first, second = Gathering(view).observe(np.array([[13, 4, 17, 6, 2, *[0] * 12]]))["features"][0]
    assert (first != second).any()


def test_walking_to_the_nearest_apple_scores_well():
    assert 105 < scripted(env_of("algo=commdqn", "env=gathering"), nearest_apple(), 50) < 122


@pytest.mark.parametrize(("agents", "oracle", "blind"), [(3, 0.7407, 0.65), (4, 0.7806, 0.72)])
def test_switch_has_the_known_odds(agents, oracle, blind):
    env, lanes = Switch(agents), np.arange(8000)
    seen = env.reset(lanes)
    for day in range(4 * agents - 6):
        assert (seen["hears"].sum(axis=(1, 2)) == (day > 0)).all()
        assert (seen["masks"][..., TELL] == seen["features"][..., 0]).all()
        step = env.step(np.full((8000, agents), day == 4 * agents - 7), lanes)
        seen = step.observations
    assert step.terminated.all()
    assert env.oracle().mean() == pytest.approx(oracle, abs=0.015)
    assert step.rewards.mean() / env.oracle().mean() == pytest.approx(blind, abs=0.03)


@pytest.mark.parametrize("algo", ["commdqn", "commac", "rial"])
def test_unequal_spaces_masks_and_agents_that_leave(algo):
    run = train(
        f"algo={algo}",
        "env=pettingzoo",
        "env.entry_point=mine:Relay",
        "budget.iterations=2",
        *BRIEF,
    )
    assert run.result["return_mean"] == 42
    assert (run.result["return_mean/runner"], run.result["return_mean/keeper"]) == (2, 40)
    env = build_env(env_of(f"algo={algo}", "env=pettingzoo", "env.entry_point=mine:Relay"))
    with lookup.inside("."):
        env.reset(LANE)
    policy, world = rlbench.load_policy(run.dir), env.envs[0]
    seen, infos = world.reset()
    while world.agents:
        seen, *_, infos = world.step(policy.act({a: seen[a] for a in world.agents}, infos))
    assert set(policy.messages) == {"runner", "keeper"}


def test_speaker_listener_trains():
    run = train(
        "algo=commdqn", "env=speaker_listener", "budget.iterations=1", "algo.episodes=2", *BRIEF
    )
    assert run.metrics[0]["steps"] == 50
    assert run.result["return_mean"] == pytest.approx(run.result["return_mean/listener_0"])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["env.entry_point=pettingzoo.classic.tictactoe_v3:env"], "turn-based"),
        (["env.entry_point=mine:Point"], "env=gym"),
        (["env=speaker_listener", "env.kwargs.continuous_actions=true"], "need Discrete actions"),
    ],
)
def test_other_environments_are_refused(more, message):
    with pytest.raises(InputError, match=message):
        env_of("algo=commdqn", "env=pettingzoo", *more)


def test_an_aec_environment_that_can_be_parallel_trains_as_its_parallel_form_does():
    settings = ["algo=commdqn", "env=pettingzoo", "budget.iterations=1", "algo.episodes=2", *BRIEF]
    aec, parallel = (
        train(*settings, f"env.entry_point=mpe2.simple_speaker_listener_v4:{factory}")
        for factory in ("env", "parallel_env")
    )
    assert aec.result == parallel.result


def test_a_teams_features_keep_the_digits_of_float64_observations():
    seen = Dict(a=Box(-np.inf, np.inf, (1,), np.float64), b=Discrete(2))
    team = Team(seen, Dict(a=Discrete(2), b=Discrete(2)))
    batch = team.pack([{"a": np.array([1e12 + 0.25]), "b": 1}], [{}])
    assert batch["features"].tolist() == [[[1e12 + 0.25, 0], [0, 1]]]
