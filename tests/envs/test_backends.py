import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import flatten

import rlbench
from rlbench.config import files
from rlbench.config.compose import compose, group_settings
from rlbench.envs import spaces
from rlbench.envs.backends import spares
from rlbench.envs.factory import build_env, describe_env
from rlbench.errors import InputError, MismatchError
from rlbench.runs import preflight
from tests import mine
from tests.helpers import BRIEF, POINT, env_of, train

OBSERVABLE = [name for name in mine.OBSERVATIONS if name != "text"]
SPACES = [
    "env=gym",
    "env.entry_point=mine:Spaces",
    "algo.population=4",
    "budget.iterations=2",
    *BRIEF,
]


@pytest.mark.parametrize("name", OBSERVABLE)
def test_flattening_is_gymnasiums_and_spaces_survive_json(name):
    space = mine.OBSERVATIONS[name]
    space.seed(0)
    values = [space.sample() for _ in range(5)]
    expected = np.array([flatten(space, value) for value in values]) / (
        255 if name == "image" else 1
    )
    np.testing.assert_allclose(
        spaces.flatten(space, spaces.stack(space, values)), expected, rtol=1e-6
    )
    assert spaces.from_json(spaces.to_json(space)) == space


@pytest.mark.parametrize("algo", ["openes", "neat"])
@pytest.mark.parametrize(
    ("sees", "does"), list(zip([n for n in OBSERVABLE if n != "image"], mine.ACTIONS, strict=False))
)
def test_every_kind_of_space_trains_and_loads(algo, sees, does):
    run = train(f"algo={algo}", *SPACES, f"env.kwargs.sees={sees}", f"env.kwargs.does={does}")
    env, policy, total = mine.Spaces(sees, does), rlbench.load_policy(run.dir), 0.0
    for seed in range(4):
        seen = env.reset(seed=seed)[0]
        for _ in range(3):
            seen, reward, *_ = env.step(policy.act(seen))
            total += reward
    assert total / 4 == pytest.approx(run.result["return_mean"])


@pytest.mark.parametrize("kwarg", ["sees=text", "does=dict"])
def test_other_spaces_are_refused_with_a_suggestion(kwarg):
    with pytest.raises(MismatchError, match="wrapper"):
        compose([*SPACES, f"env.kwargs.{kwarg}"])


@pytest.mark.parametrize(
    ("overrides", "backend"),
    [
        ("env=pendulum", "native"),
        ("env=Pendulum-v1 env.kwargs.g=3 env.max_steps=5", "native"),
        ("env=cartpole env.kwargs.sutton_barto_reward=true", "gymnasium"),
        ("env=pendulum env.wrappers=[gymnasium.wrappers.ClipAction]", "gymnasium"),
        ("env=xor env.wrappers=[gymnasium.wrappers.ClipAction]", "gymnasium"),
        ("env=lander env.tasks=[{gravity:-5.0},{}]", "native"),
        ("env=swimmer env.tasks=[{ctrl_cost_weight:0.1},{}]", "native"),
        ("env=swimmer env.kwargs.width=64", "gymnasium"),
        ("env=Reacher-v5", "envpool"),
        ("env=Reacher-v5 env.tasks=[{frame_skip:1},{}]", "gymnasium"),
        ("env=Acrobot-v1", "native"),
        ("env=MountainCar-v0", "gymnasium"),
    ],
)
def test_auto_takes_the_fastest_backend_that_honours_every_setting(overrides, backend):
    assert env_of(*overrides.split()).backend == backend


def test_without_envpool_gymnasium_steps_in(monkeypatch):
    monkeypatch.setitem(sys.modules, "envpool", None)
    assert env_of("env=Reacher-v5").backend == "gymnasium"
    with pytest.raises(InputError, match=r'pip install "\.\[envpool\]"'):
        env_of("env=hopper", "env.backend=envpool")


@pytest.mark.parametrize("name", ["swimmer", "hopper", "halfcheetah"])
def test_envpool_lanes_follow_their_seeds_and_limit(name):
    settings = env_of(f"env={name}", "env.max_steps=3", "env.backend=envpool")
    env, size = build_env(settings), describe_env(settings).action_space.shape[0]
    seen = env.reset(np.array([7, 8, 7]))
    assert seen.shape[1:] == describe_env(settings).observation_space.shape
    assert (seen[0] == seen[2]).all()
    assert (seen[0] != seen[1]).any()
    steps = [env.step(np.zeros((2, size), "f4"), np.array([0, 2])) for _ in range(3)]
    assert (steps[-1].observations[0] == steps[-1].observations[1]).all()
    assert [step.truncated[0] for step in steps] == [False, False, True]


@pytest.mark.parametrize(
    "name",
    [
        n
        for n in files.Folders().options("env")
        if "reuse: true" in files.Folders().require("env", n).read_text()
    ],
)
def test_built_ins_are_reused_only_where_that_is_clean(name):
    api = group_settings("env", name).api
    algo = "commdqn" if api == "pettingzoo" else "openes"
    job = compose([f"algo={algo}", f"env={name}", f"env.backend={api}"])
    assert list(preflight.seeding_faults(job)) == []


@pytest.mark.parametrize("env_id", spares.TABULAR)
def test_a_tabular_task_is_kept_only_as_registered_and_that_is_clean(env_id):
    assert spares.Spares(env_of(f"env={env_id}")).keeps
    assert not spares.Spares(env_of(f"env={env_id}", "env.kwargs.render_mode=ansi")).keeps
    used = gymnasium.make(env_id)
    actions = np.random.default_rng(0).integers(4, size=60).tolist()
    for seed in range(3):
        first, second = (
            [env.reset(seed=seed)[0], *(env.step(action)[:4] for action in actions)]
            for env in (used, gymnasium.make(env_id))
        )
        assert first == second


@pytest.mark.parametrize("backend", ["native", "gymnasium"])
def test_tasks_take_turns(backend):
    env = build_env(
        env_of("env=pendulum", "env.tasks=[{g:1.0},{g:20.0}]", f"env.backend={backend}")
    )
    env.reset(np.arange(4))
    seen = env.step(np.zeros((3, 1), "f4"), np.array([0, 1, 3])).observations
    for row, (seed, g) in enumerate([(0, 1.0), (1, 20.0), (3, 20.0)]):
        reference = gymnasium.make("Pendulum-v1", g=g)
        reference.reset(seed=seed)
        np.testing.assert_allclose(seen[row], reference.step([0.0])[0], atol=1e-6)


def test_every_candidate_meets_every_task():
    run = train(
        "algo=openes", *POINT, "algo.episodes=1", "env.tasks=[{bonus:0},{bonus:100},{bonus:200}]"
    )
    assert run.metrics[0]["steps"] == 6 * 3 * 3
    assert run.metrics[0]["train/return_mean"] == pytest.approx(300, abs=3)


def test_kwargs_wrappers_and_limit_apply_in_training_validation_and_test():
    wrapper = "env.wrappers=[{_target_:gymnasium.wrappers.ClipReward,max_reward:5}]"
    run = train(*POINT, "env.kwargs={steps:9,bonus:50}", "env.max_steps=2", wrapper)
    last = run.metrics[-1]
    assert last["train/return_mean"] == last["eval/return_mean"] == run.result["return_mean"] == 10


@pytest.mark.parametrize("more", [[], ["env.reuse=true", "env.tasks=[{},{},{}]"]])
def test_max_instances_caps_the_live_ones(more):
    train(*SPACES, "env.max_instances=2", *more)
    assert sys.modules["mine"].Spaces.most == 2


@pytest.mark.parametrize(
    "overrides",
    [
        *(f"env={name}" for name in ("cartpole", "pendulum", "acrobot", "mountaincar", "xor")),
        *(f"env={name}" for name in ("doublepole", "bitflip", "carracing")),
        *(f"algo=dial env={name}" for name in ("signal", "switch", "gathering")),
        "env=cartpole env.backend=gymnasium",
        "env=pendulum env.tasks=[{g:1.0},{g:20.0}]",
        "env=pendulum env.tasks=[{g:1.0},{g:20.0}] env.backend=gymnasium",
        "algo=dial env=switch env.backend=pettingzoo",
    ],
)
def test_a_restarted_lane_plays_as_a_new_one_on_its_own_clock(overrides):
    settings = env_of(*overrides.split(), "env.max_steps=2")
    info, rng = describe_env(settings), np.random.default_rng(0)
    action = np.zeros(len(info.agents), int) if info.agents else info.action_space.sample()

    def play(env, lanes):
        return env.step(np.array([action] * len(lanes)), np.array(lanes))

    def assert_same(first, row, second):
        np.testing.assert_equal(spaces.take(first, row), spaces.take(second, 0))

    mixed, old, new = (build_env(settings) for _ in range(3))
    seeds = 2 * rng.integers(1000, size=4) + [0, 1, 0, 0]  # A lane keeps its variant.
    mixed.reset(seeds[:3]), old.reset(seeds[1:2])
    play(mixed, [0, 1, 2]), play(old, [0])
    assert_same(mixed.restart(np.array([2]), seeds[3:]), 0, new.reset(seeds[3:]))
    step = play(mixed, [1, 2])
    assert_same(step[:4], 0, play(old, [0])[:4])
    assert_same(step[:4], 1, play(new, [0])[:4])
    assert (step.terminated | step.truncated).tolist() == [True, False]
    assert_same(play(mixed, [2])[:4], 0, play(new, [0])[:4])
