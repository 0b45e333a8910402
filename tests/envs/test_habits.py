"""An environment's habit is honoured or refused, and never passed over."""

import contextlib
import copy
import os
import subprocess
import sys
import time

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.spaces import Box, Discrete

import rlbench
from rlbench import seeding
from rlbench.config.compose import compose
from rlbench.envs.factory import build_env, describe_env, env_factory
from rlbench.envs.idle_keys import idle_keys
from rlbench.errors import InputError
from rlbench.policies.uniform import RandomPolicy
from rlbench.rollout.play import play
from rlbench.runs import migrate
from rlbench.runs.settings import to_config
from tests import odd
from tests.helpers import BRIEF, env_of, train, wait_for

HERE = "tests.envs.test_habits"
FIRST_SEED = seeding.validation_seeds(0, 1)[0]  # of the trial of habits
QUICK = ["algo.population=4", "algo.episodes=2", "budget.iterations=1", *BRIEF]


def on(name, *more):
    return ["env=gym", f"env.entry_point={HERE}:{name}", *more]


def at_random(*overrides, episodes=6):
    env = env_of(*overrides)
    return play(env_factory(env), RandomPolicy(describe_env(env)), np.arange(episodes))


class Greedy(odd.Coin):
    """Empties the lists that it is given, and pays what it found in them."""

    def __init__(self, options):
        self.pay = options["pay"].pop()

    def paid(self, action, side):
        return self.pay


class GreedyTip(odd.Tip):
    def __init__(self, options):
        self.pay = options["pay"].pop()

    def move(self, states, actions):
        return np.full(len(states), self.pay * 4 / 3), np.zeros(len(states), bool)


def greedy_wrapper(env, options):
    pay = options["pay"].pop()
    return gymnasium.wrappers.TransformReward(env, lambda _: pay)


@pytest.mark.parametrize(
    "settings",
    [
        on("Greedy", "env.kwargs.options.pay=[1,3]"),
        on("Greedy", "env.tasks=[{options:{pay:[1,3]}},{options:{pay:[2,3]}}]"),
        ["env=gym", "env.id=Greedy-v0", "env.kwargs.options.pay=[1,3]"],
        ["env=gym", f"env.native={HERE}:GreedyTip", "env.kwargs.options.pay=[1,3]"],
        on("Lessons", f"env.wrappers=[{{_target_:{HERE}.greedy_wrapper,options:{{pay:[1,3]}}}}]"),
    ],
)
def test_each_instance_gets_its_own_copy_of_its_arguments(settings, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Greedy-v0", Greedy)
    monkeypatch.setitem(gymnasium.registry, "Greedy-v0", spec)
    assert at_random(*settings).returns.tolist() == [12] * 6


class Doubling(odd.Echo):
    def step(self, action):
        action *= 2
        return super().step(action)


def test_an_environment_cannot_change_the_actions_that_a_learner_keeps():
    batch, actions = build_env(env_of(*on("Doubling"))), np.full((2, 1), 0.25, np.float32)
    batch.reset(np.arange(2))
    batch.step(actions, np.arange(2))
    assert (actions == 0.25).all()


class Lessons(odd.Coin):
    """Goes through three lessons, in one of the ways in which environments keep their place."""

    observation_space = Box(-9, 9, (2,))

    def __init__(self, how="drawn"):
        self.how, self.lesson, self.resets = how, 0, 0
        self.own_generator = np.random.default_rng(0 if how == "own_generator" else None)

    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        self.lesson = {
            "drawn": self.np_random.integers(3),
            "shown": self.resets % 3,
            "hidden": self.resets % 3,
            "rarely": self.resets // 10,
            "at_the_end": self.lesson,
            "own_generator": self.own_generator.integers(3),
            "unseeded": self.own_generator.integers(3),
        }[self.how]
        self.resets += 1
        return self.shown(self.tosses[0]), result[1]

    def step(self, action):
        result = super().step(action)
        self.lesson += result[2] and self.how == "at_the_end"
        return result

    def shown(self, side):
        return np.float32([side, 0 if self.how == "hidden" else self.lesson])

    def paid(self, action, side):
        return self.lesson


@pytest.mark.parametrize("how", ["shown", "hidden", "rarely", "at_the_end", "own_generator"])
def test_state_between_resets_is_refused(how, monkeypatch):
    monkeypatch.setattr("rlbench.runs.habits.SECONDS", 60)
    with pytest.raises(InputError, match=r"from one reset to the next.*np_random.*env\.reuse=true"):
        compose(on("Lessons", f"env.kwargs.how={how}"))


def test_with_reuse_every_lesson_is_played():
    settings = on("Lessons", "env.kwargs.how=shown", "env.reuse=true", "env.max_instances=2")
    assert sorted(at_random(*settings).returns) == [0, 0, 4, 4, 8, 8]


@pytest.mark.parametrize(
    "settings",
    [
        on("Lessons", "env.kwargs.how=drawn"),
        on("Lessons", "env.kwargs.how=unseeded"),
        ["env=gym", "env.entry_point=mine:Point", "env.kwargs.fault=global"],
        ["env=Taxi-v4", "algo=openes"],
        *(
            [f"env={name}", "env.reuse=false", "env.wrappers=[gymnasium.wrappers.ClipAction]"]
            for name in ("walker", "walker_hardcore", "lander", "hopper")
        ),
    ],
)
def test_a_sound_environment_raises_no_alarm(settings):
    assert not compose(settings).settings.env.reuse


class Slipping(odd.Echo):
    """A used instance shows a flag differently in step 15: for any seed, or as a solver might."""

    used = False

    def __init__(self, always):
        self.always = always

    def reset(self, *, seed=None, options=None):
        self.slips, self.time = self.used and (self.always or seed % 2 == FIRST_SEED % 2), 0
        self.used = True
        return np.zeros(1), {}

    def step(self, action):
        self.time += 1
        return np.float64([self.slips and self.time == 15]), 0.0, self.time == 20, False, {}


@pytest.mark.parametrize("always", [True, False])
def test_a_late_difference_counts_only_if_other_seeds_show_it_too(always, monkeypatch):
    monkeypatch.setattr("rlbench.runs.habits.SECONDS", 60)
    refused = pytest.raises(InputError, match="from one reset to the next")
    with refused if always else contextlib.nullcontext():
        assert compose(on("Slipping", f"env.kwargs.always={always}"))


def registered_car(skip=1):
    car = gymnasium.make("MountainCar-v0")
    return gymnasium.wrappers.MaxAndSkipObservation(car, skip) if skip > 1 else car


@pytest.mark.parametrize(("skip", "limit"), [(1, 230), (1, 30), (2, 110)])
def test_max_steps_takes_the_place_of_an_inner_time_limit(skip, limit):
    settings = on("registered_car", f"env.kwargs.skip={skip}", f"env.max_steps={limit}")
    assert compose(settings).info.max_steps == at_random(*settings, episodes=1).lengths[0] == limit


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("env=gym env.entry_point=mine:Point env.max_steps=9", "itself after 3 steps"),
        (
            "env=pendulum env.max_steps=9 "
            "env.wrappers=[{_target_:gymnasium.wrappers.TimeLimit,max_episode_steps:5}]",
            "itself after 5 steps",
        ),
        ("algo=commppo env=speaker_listener env.max_steps=40", "max_cycles=25"),
    ],
)
def test_an_inner_limit_that_cannot_be_lifted_is_refused(settings, named):
    with pytest.raises(InputError, match=f"env.max_steps: .*{named}"):
        compose(settings.split())


class Masking(odd.Coin):
    """Pays only for the side that is not shown, and says so in one of the usual ways."""

    FORMS = {
        "flags": lambda side: [bool(side), not side],
        "logits": lambda side: np.where([side, 1 - side], 0, -np.inf),
        "short": lambda side: [True],
    }

    def __init__(self, where, form="flags"):
        self.where, self.form = where, form
        if where in ("action_masks", "action_mask", "valid_action_mask"):
            setattr(self, where, self.mask)

    def mask(self):
        assert len(self.tosses) > 1, "The episode is over."
        return self.FORMS[self.form](self.tosses[0])

    def told(self, side):
        mask = self.FORMS[self.form](side)
        if self.where == "attribute":
            self.action_mask = mask
        return {"action_masks": mask} if self.where == "info" else {}

    def paid(self, action, side):
        return int(action != side)


class ThirdChoice(gymnasium.ActionWrapper):
    action_space = Discrete(3)

    def action(self, action):
        return action


class MaskedThirdChoice(ThirdChoice):
    def action_masks(self):
        return [*self.env.mask(), False]


@pytest.mark.parametrize("form", ["flags", "logits"])
@pytest.mark.parametrize(
    "where", ["action_masks", "action_mask", "valid_action_mask", "attribute", "info"]
)
def test_a_mask_is_obeyed_in_any_usual_form(where, form):
    settings = on("Masking", f"env.kwargs={{where:{where},form:{form}}}")
    assert set(at_random(*settings, "env.wrappers=[tests.odd.doubled]").returns) == {8}


def test_a_learner_trains_and_is_tested_under_a_mask_method():
    ppo = ["algo=ppo", "algo.steps=64", "algo.batch_size=32", "budget.iterations=1", *BRIEF]
    run = train(*on("Masking", "env.kwargs.where=action_masks"), *ppo)
    assert run.metrics[0]["train/return_mean"] == run.result["return_mean"] == 4


def test_a_wrapper_that_changes_the_actions_brings_its_own_mask():
    settings = on("Masking", "env.kwargs.where=info")
    assert set(at_random(*settings, f"env.wrappers=[{HERE}.MaskedThirdChoice]").returns) == {4}
    with pytest.raises(InputError, match=r"2 entries, and Discrete\(3\) has 3"):
        compose([*settings, f"env.wrappers=[{HERE}.ThirdChoice]"])


@pytest.mark.parametrize("where", ["action_masks", "info"])
def test_a_mask_of_a_wrong_length_is_refused(where):
    with pytest.raises(InputError, match="mask has 1 entries"):
        compose(on("Masking", f"env.kwargs={{where:{where},form:short}}"))


class MaskingTeam(odd.Shifts):
    """The early agent may take only action 0, and the late one only action 1."""

    def __init__(self, how):
        super().__init__("")
        table = {"early": [1, 0], "late": [0, 1]}
        self.action_masks = {
            "by_name": lambda agent: table[agent],
            "dict": lambda: table,
            "rows": lambda: np.array([*table.values()]),
            "attribute": table,
            "short": lambda agent: [1],
        }[how]

    def step(self, actions):
        assert all(action == (agent == "late") for agent, action in actions.items())
        return super().step(actions)


@pytest.mark.parametrize("how", ["by_name", "dict", "rows", "attribute", "short"])
def test_a_teams_masks_are_obeyed_or_refused(how):
    team = ["algo=commdqn", "env=pettingzoo", f"env.entry_point={HERE}:MaskingTeam"]
    refused = pytest.raises(InputError, match="mask has 1 entries")
    with refused if how == "short" else contextlib.nullcontext():
        assert set(at_random(*team, f"env.kwargs.how={how}").returns) == {7}


@pytest.mark.parametrize("name", ["signal", "gathering"])
@pytest.mark.parametrize("common", [False, True])
def test_common_reward_means_the_same_on_both_backends(name, common):
    settings = ["algo=commdqn", f"env={name}", f"env.common_reward={common}"]
    if name == "gathering":
        settings += ["env.max_steps=9", f"env.kwargs.start={[12, 5, 18, 5, *[0] * 13]}"]
    native = at_random(*settings, episodes=12)
    other = at_random(*settings, "env.backend=pettingzoo", episodes=12)
    assert native.returns.any()
    np.testing.assert_equal(native.returns, other.returns)
    np.testing.assert_equal(native.returns, native.agent_returns.sum(axis=1) / (1 + common))


@pytest.mark.parametrize(
    ("settings", "key", "idle"),
    [
        ("algo=dial env=switch", "env.one_sided_actions", True),
        ("algo=dial env=switch", "env.common_reward", False),
        ("env=pendulum", "env.common_reward", True),
        ("env=pendulum", "env.reuse", False),
        ("env=xor", "env.reuse", True),
        ("env=xor", "env.descriptors", True),
        ("env=xor", "env.shaping.min_progress", True),
        ("env=xor env.shaping.patience=2", "env.shaping.cut_step_reward", False),
        ("env=xor env.shaping.patience=2 algo=ppo", "env.shaping.cut_step_reward", True),
        ("env=xor algo=sac", "env.shaping.fitness", True),
        ("env=xor", "env.shaping.fitness", False),
    ],
)
def test_keys_without_effect_are_known(settings, key, idle):
    job = compose(settings.split())
    assert (key in idle_keys(job.settings.env, job.info, job.settings.algo.family)) == idle


def test_a_key_without_effect_is_refused():
    with pytest.raises(InputError, match=r"env\.one_sided_actions: has no effect"):
        compose(["algo=dial", "env=switch", "env.one_sided_actions=[0]"])


def test_a_simulator_that_wrappers_would_sideline_is_refused():
    paired = ["env=gym", "env.native=tests.odd:Tip", "env.entry_point=tests.odd:Tipped"]
    with pytest.raises(InputError, match=r"env\.native: .*env\.wrappers"):
        compose([*paired, "env.wrappers=[tests.odd.doubled]"])


@pytest.mark.parametrize(
    ("option", "stored"),
    [
        ("walker", {"backend": "envpool"}),
        ("hopper", {}),
        ("ale_py:ALE/Pong-v5", {"id": "ALE/Pong-v5"}),
        ("doom_cover", {"id": None, "entry_point": "rlbench.envs.doom:take_cover"}),
    ],
)
def test_a_stored_environment_migrates_to_todays(option, stored):
    today = {"env": to_config(env_of("algo=ppo", f"env={option}"))}
    config = {"env": copy.deepcopy(today["env"]) | stored}
    migrate.environments.upgrade_config(config)
    assert config == today


HOLDS_A_GAME = """
from rlbench.envs.backends.doom_engine import tethered
from rlbench.envs.suites.doom import take_cover

closed, left = tethered(take_cover()), tethered(take_cover())
closed.reset(seed=0), left.reset(seed=0), closed.close()
print("playing", flush=True)
input()
"""


def test_doom_engines_end_with_a_killed_process():
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    root = os.path.dirname(os.path.dirname(rlbench.__file__))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command, env = [sys.executable, "-c", HOLDS_A_GAME], os.environ | {"PYTHONPATH": root}
    with subprocess.Popen(command, env=env, **pipes) as owner:
        assert "playing\n" in owner.stdout
        started = [each for each in psutil.Process(owner.pid).children(True) if alive(each)]
        names = [each.name() for each in started]
        owner.kill()
    assert names.count("vizdoom") == 1
    wait_for(lambda: not any(map(alive, started)))


class Sluggish(odd.Coin):
    def step(self, action):
        time.sleep(0.01)
        return self.shown(0), 0.0, False, False, {}


def test_check_on_a_slow_environment_stops_early_and_shows_progress(cli, monkeypatch):
    for name in ("habits.SECONDS", "preflight.BASELINE_SECONDS", "preflight.PROBE_SECONDS"):
        monkeypatch.setattr(f"rlbench.runs.{name}", 0.1)
    monkeypatch.setattr("rlbench.runs.preflight.TRIAL_LIMIT", 1)
    monkeypatch.setattr("rlbench.cli.check.PATIENCE", 0.05)
    output = cli("check", *on("Sluggish"), *QUICK)
    assert "no episode ended" in output
    assert "still playing random actions" in output
    assert "the first iteration takes over" in output
