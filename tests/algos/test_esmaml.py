import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlbench
from rlbench import seeding
from rlbench.config.compose import compose
from rlbench.envs.factory import build_env
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.rollout import adaptation
from rlbench.rollout.adaptation import Adaptation
from tests.helpers import BRIEF, build, env_of, outcome, train, train_until_killed

GOALS = ["algo=esmaml", "env=goals"]
SMALL = [*GOALS, "model=linear", "algo.population=4", "algo.inner={steps:2,population:6}", *BRIEF]
CORNERS = [[0.8, 0.8], [0.8, -0.8], [-0.8, 0.8], [-0.8, -0.8]]


def walk(act, goal):
    """The task by hand: the return, and the distance that is left."""
    place, total = np.zeros(2), 0.0
    for _ in range(20):
        place = place + 0.1 * np.clip(act(place), -1, 1)
        total -= np.linalg.norm(place - goal)
    return total, np.linalg.norm(place - goal)


def linear(parameters):
    return lambda place: np.tanh(np.append(place, 1) @ parameters.reshape(3, 2))


def test_the_point_pays_its_distance_to_one_of_four_goals_or_to_a_given_one():
    actions = np.float32([[1, 1], [3, -0.4], [0, 0], [-0.4, -0.4]])
    lanes = np.arange(4)
    for overrides, goals in (([], CORNERS), (["env.kwargs.goal=[2,-0.8]"], [[2, -0.8]] * 4)):
        simulator = build_env(env_of("algo=openes", "env=goals", *overrides))
        assert not simulator.reset(lanes).any()
        steps = [simulator.step(actions, lanes) for _ in range(20)]
        pairs = zip(actions, goals, strict=True)
        returns, left = np.transpose([walk(lambda _, a=a: a, goal) for a, goal in pairs])
        np.testing.assert_allclose(sum(step.rewards for step in steps), returns, 1e-6)
        assert steps[-1].success.tolist() == (left <= 0.1).tolist()
        assert (steps[-1].success.sum(), steps[-1].truncated.all()) == (1, True)


def test_each_candidate_adapts_to_each_task_by_the_gradient_of_standard_scores():
    algorithm = build(*SMALL)
    rule = Adaptation(steps=2, population=6, sigma=0.3, learning_rate=0.5, trials=1)
    starts = np.random.default_rng(0).normal(size=(3, 6))
    seeds = np.arange(5, 13)
    adapted = adaptation.adapt(algorithm.evaluator.workers, "", algorithm.base, rule, starts, seeds)

    found = adapted.candidates.parameters[adapted.pairing.members].reshape(3, 8, 6)
    for member, place in np.ndindex(3, 8):
        parameters, trial = starts[member], seeds[place % 4]
        for step in range(2):
            noise = rule.offsets(int(trial), step, 6)
            tried = parameters + 0.3 * noise
            returns = np.array([walk(linear(row), CORNERS[trial % 4])[0] for row in tried])
            parameters = parameters + 0.5 * (returns - returns.mean()) / returns.std() @ noise / 6
        np.testing.assert_allclose(found[member, place], parameters, atol=1e-3)


@given(st.integers(1, 9), st.integers(1, 5), st.integers(1, 40), st.integers(0, 2**26))
def test_a_trial_keeps_to_its_task_and_adapts_on_training_seeds(tasks, trials, count, first):
    seeds = first + np.arange(count)
    found = Adaptation(1, 2, 0.1, 0.1, trials).trial_of(seeds, tasks)
    assert (found % tasks == seeds % tasks).all()
    assert len(set(found)) == min(count, tasks * trials)
    inner = adaptation._training_seed(int(found[-1]), 3, tasks)
    assert inner % tasks == seeds[-1] % tasks
    assert inner in seeding._TRAINING


def test_scores_have_no_units_and_an_invalid_episode_is_the_worst():
    returns = np.array([[1, 5, np.nan, 5], [0.1] * 4, [np.nan] * 4])
    expected = [[-1, 1, -1, 1], [0] * 4, [0] * 4]
    np.testing.assert_allclose(adaptation.standardised(returns), expected)
    np.testing.assert_allclose(adaptation.standardised(1e-9 * returns + 1), expected, 1e-5)


@pytest.mark.parametrize("outer", ["openes", "cma", "ars", "pgpe", "ga", "random"])
def test_any_strategy_can_be_outside_and_inner_episodes_count_as_steps(outer):
    settings = compose([*SMALL, f"algo.outer={outer}"]).settings.algo
    assert (settings.name, settings.family) == ("esmaml", outer)
    metrics = build(*SMALL, f"algo.outer={outer}").step()
    assert metrics["steps"] == 4 * 4 * (2 * 6 + 1) * 20
    assert metrics["train/return_mean"] > metrics["train/inner_return_mean"]


def test_with_no_inner_steps_it_trains_as_its_outer_strategy_does():
    common = ["env=goals", "preset=none", "algo.population=6"]
    control = build("algo=esmaml", *common, "algo.inner={steps:0,test_steps:2}")
    plain = build("algo=openes", *common, "algo.averaging=0")
    assert [control.step() for _ in range(3)] == [plain.step() for _ in range(3)]
    np.testing.assert_equal(control.policy().arrays, plain.policy().arrays)


def test_it_learns_to_adapt_and_a_saved_start_adapts_to_a_new_goal(cli):
    run = train(*GOALS, "budget.iterations=20", "eval.episodes=8", "eval.validation_episodes=8")
    unseen = run.result["unseen"]
    assert [own["task"]["goal"] for own in run.result["tasks"]] == CORNERS
    assert run.result["return_before"] < -22.6 < -7 < run.result["return_mean"]
    assert unseen["return_before"] < -15.9 < -5 < unseen["return_mean"]
    assert rlbench.evaluate(run, launcher="local") == run.result

    printed = cli("eval", run.dir, "launcher=local", "--trace", "trace.jsonl")
    assert printed.count("before adapting") == 9
    traced = [json.loads(line)["rewards"] for line in Path("trace.jsonl").read_text().splitlines()]
    assert sum(traced) / 8 == pytest.approx(run.result["return_mean"], abs=1e-3)

    adapting = [*GOALS, f"model.init_from={run.dir}", "env.kwargs.goal=[-0.3,0.6]", *BRIEF]
    adapted = train(*adapting, "budget.iterations=20")
    assert adapted.metrics[-1]["steps"] == 20 * 16 * 20
    assert "adaptation" not in storage.read(adapted.dir).spec
    total, left = walk(rlbench.load_policy(adapted).act, [-0.3, 0.6])
    assert left < 0.2
    assert total == pytest.approx(adapted.result["return_mean"], abs=1e-3)

    train_until_killed(4, *adapting, "budget.iterations=20", "run_dir=killed")
    again = train(*adapting, "budget.iterations=20", "run_dir=killed")
    assert outcome(again.dir) == outcome(adapted.dir)
    with pytest.raises(InputError, match=r"algo\.population: has no effect here.* only adapts"):
        compose([*adapting, "algo.population=8"])


def test_the_test_adapts_on_the_reference_environment():
    texts = ["algo=esmaml", "env=pendulum", "preset=none", "env.max_steps=5", *SMALL[2:]]
    run = train(*texts, "env.tasks=[{g:3},{g:9}]", "budget.iterations=1", "algo.inner.sigma=1")
    native = rlbench.evaluate(run, "env.backend=native", launcher="local")
    assert (run.result["backend"], native["backend"]) == ("gymnasium", "native")
    assert run.result["return_mean"] != run.result["return_before"]
    assert run.result["return_mean"] == pytest.approx(native["return_mean"], abs=1e-2)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algo.outer=ppo"], "algo.outer: must be one of cma, openes"),
        (["algo.outer=mapelites"], "algo.outer: must be one of"),
        (["algo.outer=cma", "algo.learning_rate=0.1"], "algo.learning_rate: unknown key"),
        (["algo.inner.population=5"], "algo.inner.population: must be a multiple of 2"),
        (["algo.inner.steps=0"], "would never adapt"),
        (["algo.inner.population=100000"], "a generation may have at most"),
        (["model=world_model"], "cannot train model=world_model"),
        (["env.kwargs.goal=3"], "env.kwargs.goal: must be a place"),
        (["env.kwargs.goal=[0,a]"], "env.kwargs.goal: must be a number"),
    ],
)
def test_bad_settings_are_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        compose([*GOALS, *overrides])
