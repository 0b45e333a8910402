"""A learner, a model, a strategy or a wrapper from a notebook's cell."""

import sys
from pathlib import Path
from types import ModuleType

import pytest

import rlbench
from rlbench.config.compose import compose
from rlbench.runs.folder import RunFolder
from rlbench.usercode import objects
from tests.config.witnesses import QUICK
from tests.helpers import BRIEF, outcome

CELL = """
import gymnasium
import rlbench
import torch

class Smooth(rlbench.PPO):
    def __init__(self, *args, weight=0.1):
        super().__init__(*args)
        self.weight = weight

    def loss(self, batch):
        return super().loss(batch) + self.weight * self.actor(batch.inputs).square().mean()

class Narrow(rlbench.OpenES):
    def __init__(self, mean, seed, population):
        super().__init__(mean, sigma=0.01, seed=seed, population=population)

class Layer(torch.nn.Linear):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)

class Paid(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2.0
"""
GAME = "tests.config.witnesses:Game"
PPO = {"name": "ppo", "actors": 1, "steps": 16, "epochs": 1}


@pytest.fixture
def run_cell(monkeypatch):
    """Runs a cell in a new kernel, which knows nothing of what an earlier one was given."""

    def run(source=CELL):
        monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
        objects._earlier.clear()
        exec(source, vars(notebook))
        return notebook

    return run


def train_learner(learner, weight=0.3, **settings):
    algo = PPO | {"learner": {"_target_": learner, "weight": weight}}
    return rlbench.train(algo=algo, env="mine:Point-v0", **QUICK | settings)


def test_a_learners_code_and_keys_are_part_of_the_hash(run_cell):
    first = train_learner(run_cell().Smooth)
    assert train_learner(run_cell().Smooth).dir == first.dir
    heavier = train_learner(run_cell().Smooth, weight=30.0)
    edited = train_learner(run_cell(CELL.replace("square()", "abs()")).Smooth)
    assert len({outcome(run.dir)[2] for run in (first, heavier, edited)}) == 3
    assert sorted(rlbench.load_runs("outputs")["algo.learner.weight"]) == [0.3, 0.3, 30.0]


def test_resume_finds_a_learner_again_or_asks_for_it(run_cell):
    whole = train_learner(run_cell().Smooth, budget={"iterations": 3}, run_dir="whole")
    run = train_learner(run_cell().Smooth)
    run_cell()
    run = rlbench.resume(run, budget={"iterations": 2})
    renamed = run_cell(CELL.replace("Smooth", "Other")).Other
    with pytest.raises(ValueError, match=r'algo=\{"learner": \{"_target_": Mine\}\}'):
        rlbench.resume(run, budget={"iterations": 3})
    run = rlbench.resume(run, budget={"iterations": 3}, algo={"learner": {"_target_": renamed}})
    assert outcome(run.dir) == outcome(whole.dir)
    assert "object Other" in RunFolder(run).record()["code_changes"][0]["changed"]


def test_a_learner_reaches_the_workers_that_train_a_population(run_cell):
    pbt = {"name": "truncation", "members": 2, "iterations": 1, "episodes": 2}
    launcher = {"name": "multiprocess", "workers": 1}
    here = train_learner(run_cell().Smooth, pbt=pbt, run_dir="here")
    there = train_learner(run_cell().Smooth, pbt=pbt, run_dir="there", launcher=launcher)
    assert outcome(there.dir) == outcome(here.dir)


def test_a_strategy_a_model_and_a_wrapper_may_be_classes(run_cell):
    cell = run_cell()
    run = rlbench.train(
        algo={"name": "es", "population": 4, "strategy": {"_target_": cell.Narrow}},
        model={"name": "torch", "_target_": cell.Layer},
        env={"entry_point": GAME, "wrappers": [cell.Paid]},
        **QUICK | {"launcher": {"name": "multiprocess", "workers": 1}},
    )
    assert (run.result["return_mean"], run.dir.parent.name) == (2, "Narrow")
    run_cell()
    assert rlbench.evaluate(run, launcher="local")["return_mean"] == 2
    assert rlbench.load_policy(run).act([0.0]) in (0, 1)


def test_a_learners_keys_are_set_one_by_one_in_any_order():
    texts = ["algo.learner.weight=0.5", "algo.learner._target_=rlbench.PPO"]
    with pytest.raises(ValueError, match=r"algo\.learner\.weight: PPO takes no such key"):
        compose(["algo=ppo", "env=cartpole", *texts])
    for text in (texts[0], "algo.learner=rlbench.PPO"):
        with pytest.raises(ValueError, match=r"algo\.learner\._target_: name your own"):
            compose(["algo=ppo", "env=cartpole", text])


def test_a_class_in_the_wrong_place_is_told_where_to_go():
    with pytest.raises(ValueError, match=r"algo\.learner: .*_target_"):
        rlbench.train(algo={"name": "ppo", "learner": dict})


def test_a_learner_in_a_module_is_swept_reported_and_guarded(cli):
    Path("smooth.py").write_text(CELL)
    words = ["algo=ppo", "env=mine:Point-v0", "algo.steps=16", "budget.iterations=1", *BRIEF]
    words += ["algo.learner._target_=smooth.Smooth", "launcher=local"]
    cli("-m", *words, "algo.learner.weight=0.25,0.5")
    cli("report", "outputs", "--videos", 0)
    assert "weight=0.25" in next(Path("outputs/report").glob("*.html")).read_text()
    Path("smooth.py").write_text(CELL.replace("square()", "abs()"))
    assert "module smooth" in cli(*words, "algo.learner.weight=0.5", status=2)
    del sys.modules["smooth"]


def test_a_learner_reaches_the_processes_of_hogwild(run_cell):
    source = """
import rlbench

class Marked(rlbench.DDPG):
    def actor_loss(self, batch):
        open("updated", "w").close()
        return super().actor_loss(batch)
"""
    algo = {"name": "ddpg", "topology": "hogwild", "actors": 1, "warmup_steps": 0, "batch_size": 4}
    algo["learner"] = {"_target_": run_cell(source).Marked}
    rlbench.train(algo=algo, env="mine:Point-v0", **QUICK | {"budget": {"iterations": 3}})
    assert Path("updated").exists()
