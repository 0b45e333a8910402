"""A policy that the user wrote takes the same test as a learner."""

import functools
import importlib
import random
import re
import shlex
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import rlbench
from rlbench.runs.folder import RunFolder
from tests.helpers import BRIEF, ROOT, outcome, train

PAGE = (ROOT / "docs/algorithms/scripted.md").read_text()
RULES, FROM_PYTHON, WITH_SB3 = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
LEAN = ["algo=scripted", "algo.policy=rules:lean", "env=cartpole", *BRIEF]


@pytest.fixture(autouse=True)
def rules(project, monkeypatch):
    Path("rules.py").write_text(RULES)
    monkeypatch.syspath_prepend(project)
    return importlib.import_module("rules")


def by_hand(act, env_id, episodes):
    """The mean return on the test seeds, by a plain Gymnasium loop."""
    total = 0.0
    for seed in range(episodes):
        env = gymnasium.make(env_id)
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total += reward
            over = terminated or truncated
    return total / episodes


def score(policy, env="pendulum", episodes=3):
    result = rlbench.evaluate(
        policy, "env.max_steps=20", env=env, launcher="local", episodes=episodes
    )
    return result["return_mean"]


def test_it_takes_no_step_and_scores_as_in_a_plain_loop(cli, rules):
    command = shlex.split(re.search(r"```sh\nrlbench (.*)", PAGE)[1])
    cli(*command, *BRIEF, "launcher=local", "run_dir=run", "budget.steps=1e9")
    record = RunFolder("run").record()
    assert (record["steps"], record["iterations"], record["warnings"]) == (0, 1, [])
    assert record["result"]["return_mean"] == by_hand(rules.lean, "CartPole-v1", 4)
    assert rlbench.evaluate("run") == record["result"]
    assert (
        rlbench.evaluate(rules.lean, env="cartpole", launcher="local", episodes=4)
        == record["result"]
    )
    assert rlbench.load_policy("run").act([0, 0, 0.1, 0]) == 1
    assert "no ONNX graph" in cli("export", "run", "--onnx", "run.onnx", status=2)
    assert "Random policy" in cli("check", *command)


def test_a_random_policy_has_the_same_bits_on_workers(standing_workers):
    Path("dice.py").write_text(
        "import random, numpy\n"
        "def roll(observation):\n"
        "    return int(random.random() > numpy.random.random())\n"
    )
    settings = [*LEAN, "algo.policy=dice:roll", "env.lanes_per_task=2"]
    before = random.getstate()
    here = outcome(train(*settings, "run_dir=here").dir)
    assert random.getstate() == before
    assert outcome(standing_workers.train(2, *settings).dir) == here


class Ramp:
    """Pushes harder with every step, so that a memory shared among episodes would show."""

    def __init__(self, action_space=None):
        self.top = 2.0 if action_space is None else action_space.high[0]
        self.reset()

    def reset(self):
        self.time = 0

    def __call__(self, observation):
        self.time += 1
        return self.top * self.time / 20


def ramp_by_state(observation, state=None, episode_start=None, deterministic=False):
    assert deterministic
    assert episode_start[0] == (state is None)
    time = (state or 0) + 1
    return np.array([time / 10]), time


def test_each_episode_has_a_memory_of_its_own():
    used = Ramp()
    used.time = 7
    one_by_one = rlbench.evaluate(
        Ramp,
        "env.max_steps=20",
        "env.lanes_per_task=1",
        env="pendulum",
        launcher="local",
        episodes=3,
    )
    forms = [Ramp, functools.partial(Ramp), used, used.__call__, ramp_by_state]
    assert [score(form) for form in forms] == [one_by_one["return_mean"]] * len(forms)
    assert used.time == 7
    assert score(lambda _: 2.0) != one_by_one["return_mean"]


@pytest.mark.parametrize("does", ["box", "integers", "discrete", "multidiscrete", "multibinary"])
def test_every_kind_of_action_and_a_nested_observation(does):
    class Lowest:
        def __init__(self, observation_space, action_space):
            self.seen = observation_space
            self.action = getattr(action_space, "low", getattr(action_space, "start", [0, 0, 0]))

        def act(self, observation):
            assert self.seen.contains(observation)
            return np.array(self.action).tolist()

    env = {"entry_point": "mine:Spaces", "kwargs": {"sees": "nested", "does": does}}
    result = rlbench.evaluate(Lowest, env=env, launcher="local", episodes=2)
    lowest = {"box": -2, "integers": -4, "discrete": -1, "multidiscrete": 0, "multibinary": 0}
    assert result["return_mean"] == 3 * lowest[does]


def test_a_policy_that_asks_gets_the_mask():
    class Doors(gymnasium.Env):
        observation_space = gymnasium.spaces.Discrete(1)
        action_space = gymnasium.spaces.Discrete(4)

        def reset(self, *, seed=None, options=None):
            self.open = seed % 4
            return 0, {"action_mask": np.arange(4) == self.open}

        def step(self, action):
            return 0, float(action == self.open), True, False, {}

    assert score(lambda _, action_mask: action_mask.argmax(), Doors, episodes=8) == 1


def test_actions_beyond_the_bounds_are_clipped_with_a_warning():
    with pytest.warns(UserWarning, match="clipped"):
        assert score(lambda _: [50.0]) == score(lambda _: [2.0])


@pytest.mark.parametrize(
    ("policy", "env", "message"),
    [
        (lambda _: None, "pendulum", "gave None, which is no action"),
        (lambda _: [1, 2], "pendulum", "no action in Box"),
        (lambda _: float("nan"), "pendulum", "gave nan"),
        (lambda _: 2, "cartpole", "no action in Discrete"),
        (lambda _: 0.5, "cartpole", "gave 0.5"),
        (lambda: 0, "cartpole", "It gets an observation"),
        (lambda _, level: 0, "cartpole", "'level'"),
        (Path, "cartpole", "cannot act"),
        (lambda _: 0, "switch", "single agent"),
    ],
)
def test_what_cannot_act_is_refused_with_the_reason(policy, env, message):
    with pytest.raises(ValueError, match=message):
        rlbench.evaluate(policy, env=env, launcher="local", episodes=2)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("algo.policy=null", "name your own"),
        ("algo.policy=rules:laen", "Did you mean 'lean'"),
        ("model=mlp", "model: has no effect"),
        ("model.hidden=[8]", "model.hidden: has no effect"),
        ("pbt=truncation", "pbt: has no effect"),
        ("env.shaping.reward_scale=2", "trains nothing"),
        ("env=switch", "plays a single agent"),
    ],
)
def test_settings_that_cannot_apply_are_refused_before_anything_is_written(setting, message, cli):
    assert message in cli(*LEAN, setting, status=2)
    assert not Path("outputs").exists()


def test_a_study_leaves_the_learners_keys_out_of_its_baseline(cli):
    Path("conf/experiment").mkdir(parents=True)
    variants = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1].replace("ppo", "openes")
    Path("conf/experiment/both.yaml").write_text(variants + "settings: {model.hidden: [3]}\n")
    cli("experiment=both", "env=cartpole", "budget.iterations=1", "launcher=local", *BRIEF)
    runs = rlbench.load_runs("outputs").set_index("algo")
    assert runs["model.name"].to_dict() == {"lean": "none", "openes": "mlp"}


def test_someone_elses_scripted_policy_needs_trust(monkeypatch, project):
    run = train(*LEAN)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project / ".another"))
    for opening in (rlbench.load_policy, rlbench.evaluate, rlbench.resume):
        with pytest.raises(ValueError, match=r'algo\.policy: "rules:lean"'):
            opening(run)
    assert rlbench.evaluate(run, trust=True) == run.result


@pytest.mark.slow
def test_the_pages_examples_run():
    pytest.importorskip("stable_baselines3")
    exec(FROM_PYTHON + WITH_SB3, names := {})
    act = functools.partial(names["model"].predict, deterministic=True)
    expected = by_hand(lambda observation: act(observation)[0], "CartPole-v1", 100)
    assert names["run"].result["return_mean"] == expected
