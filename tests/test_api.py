"""The Python API: keywords, callbacks, and environments that are given as objects."""

import functools
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import ModuleType, SimpleNamespace

import gymnasium
import numpy as np
import pytest

import rlbench
from rlbench.runs.folder import RunFolder
from rlbench.usercode import objects
from tests import odd
from tests.helpers import POINT, outcome

QUICK = {
    "model": "linear",
    "algo": {"population": 4, "episodes": 2},
    "budget": {"iterations": 4},
    "eval": {"episodes": 4, "validation_episodes": 4, "every": 2},
    "launcher": "local",
}
ONE_WORKER = {"name": "multiprocess", "workers": 1}
CELL = """
import functools
import gymnasium
import numpy as np

PRIZE = 1


@functools.cache
def power(n):
    return 2 * power(n - 1) if n else 1


class Aim(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))
    made = []

    def __init__(self, bonus=0):
        self.bonus = bonus
        self.made.append(1)

    @functools.cached_property
    def size(self):
        return power(1) - 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.uniform(-1, 1, self.size).astype(np.float32)
        return self.shown.copy(), {}

    def step(self, action):
        miss = float((action - self.shown)[0]) ** 2  # With abs, constant actions would tie.
        return self.shown, PRIZE + self.bonus - miss, True, False, {}
"""


def train(*overrides, **settings):
    return rlbench.train(*overrides, **QUICK | settings)


@pytest.fixture
def cell(monkeypatch):
    """Runs source as a notebook does, and returns its namespace."""
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
    objects._earlier.clear()

    def run(source=CELL):
        exec(source, vars(notebook))
        return notebook

    return run


def test_keywords_name_the_same_run_as_text():
    as_text = rlbench.train(*POINT, "launcher=local", "seed=3", "algo.sigma=0.5")
    as_keywords = rlbench.train(
        "algo.population=6",
        "seed=1",
        algo={"name": "cma", "episodes": 2, "sigma": np.float64(0.5)},
        env={"id": "mine:Point-v0", "lanes_per_task": 4},
        seed=np.int64(3),
        output_dir=Path("outputs"),
        **{key: QUICK[key] for key in ("model", "budget", "eval", "launcher")},
    )
    assert as_keywords == as_text


def test_a_name_is_an_option_or_else_a_label():
    run = train(algo={"name": "tuned", "population": 4}, env={"name": "CartPole-v1"})
    config = RunFolder(run).config()
    assert (config["algo"]["name"], config["algo"]["family"]) == ("tuned", "cma")
    assert config["env"]["id"] == "CartPole-v1"


def test_values_arrive_as_they_are_given():
    kwargs = {"maze": [[0]] * 250, "odd key, {": {1: "007", "x": "It's [a,b]"}}
    seen = []

    def make(**given):
        seen.append(given)
        return odd.Coin()

    train(env={"entry_point": make, "kwargs": kwargs}, budget={"iterations": 1})
    assert seen[-1] == kwargs


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"sed": 3}, "Did you mean 'seed'"),
        ({"algo": {"sigm": 1}}, "algo.sigm: unknown key"),
        ({"algo": "cmma"}, "Did you mean 'cma'"),
        ({"model": {"name": "mpl"}}, "model: there is no 'mpl'"),
        ({"budget": 1000}, "budget"),
        ({"algo": odd.Coin}, "algo: does not take a class"),
        ({"env": odd.Coin()}, "every episode needs its own"),
        ({"env": functools.partial(lambda env: env, odd.Coin())}, "the same environment"),
        ({"env": lambda: None}, "returns a NoneType"),
        ({"env": odd.Board}, "env.kwargs.shape: Board needs this key"),
        ({"env": lambda: odd.Shifts("")}, "trains a single agent"),
        ({"env": {"kwargs": {"maze": np.zeros((999, 999))}}}, "limit of 50,000 values"),
        ({"callback": 3}, "callback"),
    ],
)
def test_bad_keywords_are_refused_before_anything_is_written(settings, named):
    with pytest.raises(ValueError, match=named):
        train(**{"env": "cartpole"} | settings)
    assert not Path("outputs").exists()


def test_a_callback_gets_every_row_and_only_true_stops():
    rows = []
    run = train(env=odd.Coin, budget={"iterations": 3}, callback=lambda row: rows.append(row) or 1)
    assert rows == run.metrics
    assert len(rows) == 3


@pytest.mark.parametrize("last", [1, 3])
def test_a_run_that_a_callback_stops_can_be_used_and_continued(last):
    stopped = train(env=odd.Echo, run_dir="run", callback=lambda row: row["iteration"] == last)
    assert (len(stopped.metrics), stopped.result) == (last, None)
    assert RunFolder(stopped).record()["status"] == "interrupted"
    assert rlbench.evaluate(stopped, launcher="local")["episodes"] == 4
    later = []
    assert outcome(rlbench.resume(stopped, callback=later.append)) == outcome(train(env=odd.Echo))
    assert [row["iteration"] for row in later] == list(range(last + 1, 5))


def test_an_error_in_a_callback_loses_nothing():
    with pytest.raises(KeyError, match="eval/return_mean"):
        train(env=odd.Echo, run_dir="run", callback=lambda row: row["eval/return_mean"])
    assert RunFolder("run").record()["iterations"] == 1
    assert outcome(rlbench.resume("run")) == outcome(train(env=odd.Echo))


def test_resume_and_evaluate():
    short = train(env="mine:Point-v0")
    run = rlbench.resume(short, budget={"iterations": 6})
    assert outcome(run) == outcome(
        train(env="mine:Point-v0", budget={"iterations": 6}, run_dir="b")
    )
    assert rlbench.evaluate(run, launcher="local") == run.result
    richer = rlbench.evaluate(run.dir, "launcher=local", env={"kwargs": {"bonus": 10}})
    assert richer["return_mean"] == pytest.approx(run.result["return_mean"] + 30)
    assert len(rlbench.load_curves(run)) == 6
    for call, named in [
        (lambda: rlbench.evaluate(short), "use the run that `resume` returned"),
        (lambda: rlbench.evaluate(run, episodes=2.5), "must be an integer"),
        (lambda: rlbench.evaluate(run, env=odd.Coin), "made for the action space"),
        (lambda: rlbench.resume(run, algo={"sigma": 1}), "algo.sigma: would alter"),
        (lambda: rlbench.resume(run, env=odd.Echo), "env.entry_point: would alter"),
    ]:
        with pytest.raises(ValueError, match=named):
            call()


def test_a_policy_by_itself_is_scored_on_a_class():
    run = train(env=odd.Echo)
    policy = shutil.copy(run.dir / "policy.safetensors", ".")
    assert rlbench.evaluate(policy, env=odd.Echo, episodes=4, launcher="local") == run.result


def test_a_class_that_can_be_imported_is_its_import_path():
    assert train(env=odd.Echo) == train("env=gym", "env.entry_point=tests.odd:Echo")


def test_a_simulator_and_a_team_are_recognised():
    assert train(env=odd.Tip).result["backend"] == "native"
    team = {"algo": "commdqn", "model": "mlp", "budget": {"iterations": 1}}
    run = train("env.max_steps=9", env=lambda: odd.Shifts(""), **team)
    assert (run.result["return_mean"], run.dir.parts[-3]) == (7, "Shifts")
    seen = {"early": np.array([0, 1, 2]), "late": np.array([2, 1, 0])}
    masks = {"late": {"action_mask": np.int8([[1, 0], [0, 1], [1, 0]])}}
    assert rlbench.load_policy(run).act_batch(seen, masks)["late"].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "launcher",
    [
        ONE_WORKER,
        {"name": "executor", "_target_": "mine.threads", "workers": 1},
    ],
    ids=lambda launcher: launcher["name"],
)
def test_a_cell_gives_the_same_bits_on_workers(launcher, cell, monkeypatch):
    notebook = cell()
    spec = gymnasium.envs.registration.EnvSpec("Aim-v0", "__main__:Aim")
    monkeypatch.setitem(gymnasium.registry, "Aim-v0", spec)
    cell("def doubled(env): return gymnasium.wrappers.TransformReward(env, lambda r: 2 * r)")
    env = {"entry_point": lambda: gymnasium.make("Aim-v0"), "wrappers": ["__main__.doubled"]}
    assert outcome(train(env=env, launcher=launcher, run_dir="far")) == outcome(train(env=env))
    assert notebook.Aim.step.__globals__ is vars(notebook)


def test_a_cell_reaches_the_workers_of_hogwild(cell):
    algo = {"name": "ddpg", "topology": "hogwild", "actors": 1, "episodes": 2}
    assert train(env=cell().Aim, algo=algo, budget={"iterations": 1}).metrics[0]["steps"] > 0


def test_a_module_that_no_worker_could_import_travels_whole(monkeypatch):
    Path("far").mkdir()
    Path("far/distant.py").write_text(CELL)
    with monkeypatch.context() as patch:
        patch.syspath_prepend("far")
        import distant
    assert train(env=distant.Aim, launcher=ONE_WORKER).result["return_mean"] > 0
    del sys.modules["distant"]


def test_the_same_code_is_the_same_run_and_edited_code_another(cell):
    first = train(env=cell().Aim)
    assert cell("").Aim.made  # so it has changed itself, which is no edit
    assert train(env=cell("").Aim) == train(env=cell("\n" + CELL).Aim) == first
    for old, new in (("PRIZE = 1", "PRIZE = 11"), ("PRIZE +", "10 + PRIZE +")):
        edited = train(env=cell(CELL.replace(old, new)).Aim)
        assert edited.result["return_mean"] == pytest.approx(first.result["return_mean"] + 10)
    assert len(rlbench.load_runs()) == 3


def test_closures_are_told_apart_by_their_values():
    def factory(settings):
        return lambda: odd.Echo(offset=settings.offset)

    runs = [train(env=factory(SimpleNamespace(offset=offset))) for offset in (0, 1, 0)]
    assert runs[0] == runs[2]
    assert runs[0].dir != runs[1].dir
    assert rlbench.evaluate(runs[1], launcher="local") == runs[1].result


def test_what_cannot_be_sent_is_named_and_trains_locally():
    lock = threading.Lock()

    def make():
        with lock:
            return odd.Coin()

    with pytest.raises(ValueError, match=r"cannot be pickled.*lock.*launcher=local"):
        train(env=make, launcher=ONE_WORKER)
    assert not Path("outputs").exists()
    assert train(env=make).result["episodes"] == 4


def test_a_lost_environment_says_so_and_is_taken_as_env(cell, cli):
    run = train(env=cell().Aim, run_dir="run")
    whole = train(env=cell().Aim, budget={"iterations": 6})
    cell("PRIZE = 11")
    for call in (rlbench.evaluate, rlbench.resume):
        with pytest.raises(ValueError, match=r"Aim.*\n.*cannot be found again.*env="):
            call(run)
    assert "cannot be found again" in cli("eval", "run", status=2)
    richer = rlbench.evaluate(run, env=cell("").Aim, launcher="local")
    assert richer["return_mean"] == pytest.approx(run.result["return_mean"] + 10)

    cell("PRIZE = 1")
    longer = rlbench.resume(run, env=lambda: cell("").Aim(), budget={"iterations": 6})
    assert outcome(longer) == outcome(whole)
    assert "object Aim" in RunFolder(longer).record()["code_changes"][0]["changed"]


def test_an_environment_whose_module_is_gone_is_taken_as_env():
    run = train("env=gym", "env.entry_point=mine:Point", run_dir="run")
    point = sys.modules.pop("mine").Point
    Path("mine.py").unlink()
    with pytest.raises(ValueError, match=r"no module 'mine'.*\n.*cannot be found again"):
        rlbench.resume(run, budget={"iterations": 5})
    assert len(rlbench.resume(run, env=point, budget={"iterations": 5}).metrics) == 5


def test_a_script_finds_its_class_again_in_another_process_and_sends_it_to_ranks(cell):
    ending = f"""
import sys, rlbench
if sys.argv[1] == "train":
    rlbench.train(env=Aim, run_dir="run", callback=lambda row: True, **{QUICK})
else:
    rlbench.resume("run", launcher={{'name': 'mpi', 'workers': 1}})
"""
    Path("script.py").write_text(CELL + ending)
    for seed, step in enumerate(("train", "resume")):
        hashing = os.environ | {"PYTHONHASHSEED": str(seed)}
        subprocess.run(
            [sys.executable, "script.py", step], check=True, env=hashing, start_new_session=True
        )
    record = RunFolder("run").record()
    assert (record["status"], record["code_changes"]) == ("finished", [])
    assert outcome("run") == outcome(train(env=cell().Aim))


def test_anothers_run_needs_trust_unless_the_environment_is_ones_own(cell, monkeypatch, project):
    run = train(env=cell().Aim, run_dir="run")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project / ".another"))
    for call in (rlbench.evaluate, rlbench.resume):
        with pytest.raises(ValueError, match="would run this code"):
            call(run, launcher="local")
        assert call(run, launcher="local", trust=True) in (run, run.result)
        assert call(run, launcher="local", env=cell("").Aim) in (run, run.result)
