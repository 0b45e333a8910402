"""Episodes that are open when a process ends can go on in another."""

import itertools

import numpy as np
import pytest

from rlbench import registry
from rlbench.envs import spaces
from rlbench.envs.factory import build_env, describe_env
from rlbench.runs import checkpoint
from tests.helpers import env_of

LANES = np.arange(5)
OWN_OPTIONS = {"rlbench/Traffic": "traffic", "rlbench/PredatorPrey": "predator_prey"}
OWN_OPTIONS |= {f"rlbench/{name}": name.lower() for name in ("Gathering", "Switch", "Signal")}
NATIVE = [
    f"algo=dial env={OWN_OPTIONS[name]}" if name in OWN_OPTIONS else f"env=gym env.id={name}"
    for name, task in registry.TASKS.items()
    if task.native
]


def random_actions(info, count, seed):
    space = info.action_space
    if info.agents:
        choices = space[info.agents[0]].n
        return np.random.default_rng(seed).integers(choices, size=(count, len(info.agents)))
    space.seed(seed)
    return spaces.stack(space, [space.sample() for _ in range(count)])


def go_on(batch, info, lanes, times):
    """All that a batch gives while its lanes are restarted, at their ends and before."""
    given = []
    for time in times:
        step = batch.step(random_actions(info, len(lanes), time), lanes)
        given.append(tuple(part for part in step if part is not None))
        ended = lanes[step.terminated | step.truncated | ((lanes + time) % 11 == 0)]
        if len(ended):
            given.append(batch.restart(ended, 100 * time + ended))
    return spaces.map_batch(np.ndarray.tobytes, tuple(given))


@pytest.mark.parametrize(
    "overrides",
    [
        *NATIVE,
        "env=gym env.native=tests.odd:Tip",
        "env=gym env.native=tests.odd:Drift",
        "env=pendulum env.tasks=[{g:3},{g:9}]",
        "env=pendulum env.tasks=[{g:1},{g:2},{g:3},{g:4},{g:5},{g:6}]",
        "env=lander env.tasks=[{gravity:-3},{enable_wind:true}]",
    ],
)
def test_a_restored_simulator_goes_on_with_the_same_bits(overrides, project):
    env = env_of(*overrides.split())
    info, original = describe_env(env), build_env(env)
    assert original.continuity == "arrays"
    original.reset(LANES // 2)
    go_on(original, info, LANES, range(12))
    live = LANES[[0, 2, 3, 4]]
    for first, last in itertools.pairwise((12, 15, 40, 60)):
        snapshot = original.snapshot()
        expected = go_on(original, info, live, range(first, last))
        checkpoint.save(project / "saved", snapshot)
        for kept in (snapshot, snapshot, checkpoint.load(project / "saved", print)):
            restored = build_env(env)
            restored.restore(kept)
            assert go_on(restored, info, live, range(first, last)) == expected


@pytest.mark.parametrize(
    "overrides",
    [
        "env=pendulum env.backend=gymnasium",
        "env=pendulum env.backend=gymnasium env.tasks=[{g:3},{g:9}]",
        "algo=dial env=gathering env.backend=pettingzoo",
    ],
)
def test_instances_can_be_stepped_in_any_order(overrides):
    env = env_of(*overrides.split())
    info, together, in_turn = describe_env(env), build_env(env), build_env(env)
    assert together.continuity == "replay"
    together.reset(LANES)
    in_turn.reset(LANES)
    actions = [random_actions(info, len(LANES), time) for time in range(4)]
    last = [together.step(row, LANES) for row in actions][-1]
    for lanes in (LANES[3:], LANES[:1], LANES[1:3]):
        step = [in_turn.step(row[lanes], lanes) for row in actions][-1]
        np.testing.assert_equal(step.observations, spaces.take(last.observations, lanes))


def test_no_backend_cuts_an_episode_that_has_no_limit():
    env = env_of("env=gym", "env.entry_point=mine:Point", "env.kwargs.steps=-1")
    info, batch = describe_env(env), build_env(env)
    assert info.max_steps is None
    batch.reset(LANES[:1])
    action = random_actions(info, 1, 0)
    steps = [batch.step(action, LANES[:1]) for _ in range(10_001)]
    assert not any(step.terminated[0] or step.truncated[0] for step in steps)
