"""The public off-policy learners, as a researcher changes them."""

import inspect
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from rlbench.algos.off_policy import dqn
from rlbench.algos.off_policy.ddpg import DDPG
from rlbench.algos.off_policy.dqn import DQN
from rlbench.algos.off_policy.sac import SAC
from rlbench.algos.off_policy.td3 import TD3
from rlbench.errors import InputError
from tests.helpers import ROOT, build, outcome, train
from tests.tasks import side

CLASSES = {"ddpg": DDPG, "d4pg": DDPG, "td3": TD3, "sac": SAC, "dqn": DQN}
METHODS = [(algo, "target") for algo in CLASSES] + [("dqn", "loss")]
METHODS += [(algo, f"{own}_loss") for algo in ("ddpg", "td3", "sac") for own in ("critic", "actor")]
SMALL = ["model.hidden=[8]", "algo.learning_rate=0.001"]


def naming(name, *keys):
    return [f"algo.learner._target_={__name__}.{name}", *(f"algo.learner.{key}" for key in keys)]


@pytest.fixture
def named(monkeypatch):
    """Gives the overrides that choose a class which a test has made."""

    def name(cls):
        monkeypatch.setattr(sys.modules[__name__], "Made", cls, raising=False)
        return naming("Made")

    return name


def movement(algo, *changes):
    """How the weights of each optimiser move in two iterations."""
    algorithm = build(*side(algo), *SMALL, *changes)
    adams = algorithm.learner.learner.networks.adams
    starts = [adam.weights.clone() for adam in adams]
    algorithm.step()
    algorithm.step()
    return [adam.weights - start for adam, start in zip(adams, starts, strict=True)]


def apart(first, second):
    return max((a - b).norm() / b.norm() for a, b in zip(first, second, strict=True))


def turned(method):
    """The method, with its rows' targets reversed or its loss negated."""

    def changed(self, batch):
        result = method(self, batch)
        return result.flip(0) if result.ndim else -result

    return changed


@pytest.mark.parametrize(("algo", "name"), METHODS)
def test_an_override_runs_and_one_that_only_calls_super_agrees(algo, name, named):
    base, built_in = CLASSES[algo], movement(algo)
    method = getattr(base, name)
    same = type("Same", (base,), {name: lambda self, batch: method(self, batch)})
    assert apart(movement(algo, *named(same)), built_in) < 0.01
    other = type("Other", (base,), {name: turned(method)})
    assert apart(movement(algo, *named(other)), built_in) > 0.2


@pytest.mark.parametrize(("algo", "name"), METHODS)
def test_a_patched_class_runs_its_patch(algo, name, monkeypatch):
    built_in, base = movement(algo), CLASSES[algo]
    monkeypatch.setattr(base, name, turned(getattr(base, name)))
    assert apart(movement(algo), built_in) > 0.2


@pytest.mark.parametrize(
    ("edit", "keeps_twin"),
    [
        (lambda source: source.replace("argmax", "argmin"), False),
        (lambda source: source.replace("Return the", "Give the") + "# A comment.\n", True),
    ],
    ids=["code", "words"],
)
def test_an_edit_of_the_source_takes_the_twin_away(edit, keeps_twin, project, monkeypatch):
    (project / "edited.py").write_text(edit(inspect.getsource(dqn.best_allowed)))
    scope = dict(vars(dqn))
    exec(compile(Path("edited.py").read_text(), str(project / "edited.py"), "exec"), scope)
    monkeypatch.setattr(dqn, "best_allowed", scope["best_allowed"])
    assert bool(build(*side("dqn")).learner.learner.compiled_twin) == keeps_twin


def test_perceptrons_stay_compiled_under_an_override_unless_told_not_to():
    for compiled in (True, False):
        settings = [*side("td3"), *naming("Curious"), f"algo.compiled={compiled}"]
        learner = build(*settings).learner.learner
        assert learner.compiled_twin is None
        assert ("CompiledPass" in learner.actor(torch.ones(2, 1)).grad_fn.name()) == compiled


class Curious(TD3):
    """With a model of the rewards, which the actor climbs too, and a number for the actor alone."""

    def __init__(self, *args, weight=0.1):
        super().__init__(*args)
        self.weight = weight
        self.model = nn.Sequential(nn.Linear(2, 16), nn.Dropout(0.01), nn.Tanh(), nn.Linear(16, 1))
        self.extras = {"lean": nn.Parameter(torch.zeros(1))}

    def predicted(self, inputs, actions):
        return self.model(torch.cat([inputs, actions], dim=1))[:, 0]

    def critic_loss(self, batch):
        error = (self.predicted(batch.inputs, batch.actions) - batch.rewards).square()
        self.log("model_error", error)
        self.log("weight", self.weight)
        return super().critic_loss(batch) + error.mean()

    def actor_loss(self, batch):
        bonus = self.predicted(batch.inputs, self.actor(batch.inputs).tanh()).mean()
        lean = (self.extras["lean"] - 0.3).square().sum()
        return super().actor_loss(batch) - self.weight * bonus + lean


def test_added_networks_are_trained_by_the_first_loss_that_uses_them():
    algorithm = build(*side("td3"), *naming("Curious", "weight=100"))
    rows = [algorithm.step() for _ in range(12)]
    learner = algorithm.learner.learner
    assert rows[-1]["train/model_error"] < rows[0]["train/model_error"] / 2
    assert rows[-1]["train/weight"] == 100
    assert learner.extras["lean"].item() == pytest.approx(0.3, abs=0.02)
    assert [adam.steps for adam in learner.added_adams] == [learner.updates, learner.updates // 2]
    followed = learner.target_of(learner.model)[0].weight - learner.model[0].weight
    assert 0 < followed.norm() < 3


def test_a_subclass_resumes_exactly_on_another_launcher_and_exports(cli):
    settings = [*side("td3"), *SMALL, *naming("Curious"), "algo.per=true"]
    whole = train(*settings, "budget.iterations=4")
    train(*settings, "budget.iterations=2", "run_dir=run")
    cli("resume", "run", "budget.iterations=4", "launcher=multiprocess")
    assert outcome("run") == outcome(whole.dir)
    cli("export", "run", "--onnx", "policy.onnx")
    assert Path("policy.onnx").stat().st_size


def test_pbt_tunes_a_subclasss_own_key():
    tune = ["pbt=truncation", "pbt.members=2", "pbt.iterations=1", "pbt.tune.weight={low:1,high:9}"]
    population = build(*side("td3"), *SMALL, *naming("Curious", "weight=0.5"), *tune)
    for _ in range(2):
        row = population.step()
        assert row["train/weight"] == pytest.approx(row[f"pbt/{row['pbt/best']}/weight"])
        assert 1 <= row["train/weight"] <= 9


class FromScratch(SAC):
    """Neither loss calls the built-in one."""

    def critic_loss(self, batch):
        target = self.target(batch).detach()
        values = torch.cat([critic(batch.inputs, batch.actions) for critic in self.critics], dim=1)
        return (batch.weights[:, None] * (values - target[:, None]).abs()).mean()

    def actor_loss(self, batch):
        actions, log_probs = self.sample(batch.inputs)
        return (self.temperature * log_probs - self.values(batch.inputs, actions)).mean()


def test_losses_written_anew_keep_priorities_the_temperature_and_the_metrics():
    algorithm = build(*side("sac"), *naming("FromScratch"), "algo.per=true", "model.hidden=[16]")
    row = [algorithm.step() for _ in range(10)][-1]
    assert row["train/explained_variance"] > 0.5
    assert np.isfinite(row["train/entropy"]) and row["train/temperature"] != pytest.approx(0.01)
    assert len(np.unique(algorithm.trainer.replay.state()["priorities"])) > 100


def late(self, batch):
    self.extra = nn.Linear(1, 1)
    return SAC.target(self, batch)


@pytest.mark.parametrize(
    ("base", "members", "message"),
    [
        (DQN, {}, "must be a subclass of rlbench.SAC, and is one of DQN"),
        (object, {}, "must be a subclass of rlbench.SAC"),
        (SAC, {"__init__": lambda self, *args: None}, r"call super\(\).__init__"),
        (SAC, {"target": lambda _, batch: batch.rewards[:, None]}, r"shape \(32,\); got \(32, 1\)"),
        (SAC, {"actor_loss": lambda _, batch: batch.rewards}, r"one number; got shape \(32,\)"),
        (SAC, {"actor_loss": lambda _, batch: batch.rewards.sum()}, "depends on no network"),
        (SAC, {"target": late}, "self.extra was made after the constructor"),
        (SAC, {"target": lambda self, _: self.log("return_mean", 1)}, "Log another name"),
        (SAC, {"loss": lambda self, batch: 0}, "never calls loss.*critic_loss"),
        (SAC, {"critics_loss": lambda self, batch: 0}, "never calls critics_loss.*critic_loss"),
    ],
)
def test_a_faulty_subclass_is_refused(base, members, message, named):
    with pytest.raises(InputError, match=message):
        build(*side("sac"), *named(type("Faulty", (base,), members))).step()


def test_a_misspelt_key_is_refused():
    with pytest.raises(InputError, match=r"algo.learner.wieght.*Did you mean 'weight'"):
        build(*side("td3"), *naming("Curious", "wieght=1"))


def example(name):
    """Writes a module of the manual, and returns the overrides that its command names it by."""
    page = (ROOT / "docs/learners.md").read_text()
    source, command = re.search(rf"(# {name}\n.*?)```\s+```sh\n(.*?)```", page, re.S).groups()
    assert len(source.splitlines()) < 40
    Path(name).write_text(source)
    return [word for word in shlex.split(command) if word.startswith("algo.learner")]


def test_the_manuals_sac_example():
    settings = [*side("sac"), "model.hidden=[16]", *example("ensemble.py")]
    run = train(*settings)
    assert run.result["return_mean"] == 4
    assert run.metrics[-1]["train/critic_spread"] > 0

    three, four = build(*settings), build(*settings, "algo.learner.critics=4")
    assert len(three.learner.learner.critics) == 3
    with pytest.raises(InputError, match="A key that sizes a network cannot be tuned"):
        four.restore(three.state())


def test_the_manuals_ppo_example():
    settings = [*side("ppo"), *example("smooth.py")]
    run, smoother = train(*settings), train(*settings, "algo.learner.weight=1000")
    assert run.result["return_mean"] == 4
    assert 0 < smoother.metrics[-1]["train/roughness"] < run.metrics[-1]["train/roughness"] / 2
