"""The user's own gradient algorithm."""

from pathlib import Path

import numpy as np
import pytest
import torch

import rlbench
from rlbench.errors import DivergedError
from rlbench.runs import checkpoint
from tests.helpers import (
    BRIEF,
    POINT,
    build,
    example_files,
    finish,
    outcome,
    started,
    train,
    wait_for,
)

CLIMBER = "algo._target_=mine.Climber"
ON_POINT = [text for text in POINT if not text.startswith(("algo.", "model="))]
WITH_A_CRITIC = """
from pathlib import Path

class Dithering(Reinforce):
    def __init__(self, problem):
        self.critic = torch.nn.Linear(1, 1)
        super().__init__(problem)

    def step(self):
        if Path("doomed").exists() and Path("killed/metrics.jsonl").read_text().count("\\n") == 3:
            Path("break").touch()  # the environment then hangs, in the middle of an iteration
        before = torch.rand(())
        return super().step() | {"train/draws": before + torch.rand(()) + self.critic.bias[0]}
"""


@pytest.fixture
def reinforce():
    source = example_files("extending")["reinforce.py"]
    Path("learners.py").write_text(source + WITH_A_CRITIC)


def problem_of(*overrides):
    return build(CLIMBER, *overrides).problem


def on_spaces(sees, does):
    kinds = [f"env.kwargs.sees={sees}", f"env.kwargs.does={does}"]
    return ["env=gym", "env.entry_point=mine:Spaces", *kinds]


def randomised(model, scale=0.3):
    generator = torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.data.normal_(0, scale, generator=generator)
    return model


@pytest.mark.parametrize(
    ("sees", "model"),
    [
        ("box", ["model=linear"]),
        ("nested", ["model=mlp", "model.hidden=[5,3]", "model.activation=relu"]),
        ("discrete", ["model=rnn", "model.hidden=[5,3]"]),
        ("image", ["model=cnn", "model.channels=[2]", "model.hidden=[4]"]),
        ("box", ["model=torch", "model._target_=mine.network"]),
    ],
)
def test_the_module_is_the_network_that_the_workers_play(sees, model):
    problem = problem_of(*on_spaces(sees, "box"), *model)
    start = problem.policy(problem.model()).arrays["parameters"][0]
    np.testing.assert_array_equal(start, problem.initial.astype(np.float32))
    module = randomised(problem.model())
    for episode in problem.collect(module, 3, noise=0):
        torch.testing.assert_close(module(episode.inputs), episode.actions, atol=1e-4, rtol=1e-4)
        assert episode.inputs[1:].equal(episode.next_inputs[:-1])
        assert episode.terminated.tolist() == [False, False, True]


def test_a_saved_policys_normaliser_is_applied_to_the_inputs():
    start = train(*POINT, "algo.normalise=true")
    problem = problem_of(*ON_POINT, "model=linear", f"model.init_from={start.dir}")
    [episode] = problem.collect(module := problem.model(), 1, noise=0)
    torch.testing.assert_close(module(episode.inputs), episode.actions)


@pytest.mark.parametrize("does", ["discrete", "multidiscrete", "multibinary", "box"])
def test_actions_are_drawn_as_the_manual_says(does):
    problem = problem_of(*on_spaces("scalar", does), "model=linear")
    module = randomised(problem.model(), scale=1)
    [layer] = module.parameters()
    layer.data[:-1] = 0  # which leaves the bias
    actions = torch.cat([episode.actions for episode in problem.collect(module, 800, noise=2.0)])
    outputs = layer.data[-1]
    if does == "box":
        found, wanted = ((actions - outputs) / 2).square().mean(dim=0).sqrt(), torch.ones(4)
    elif does == "multibinary":
        found, wanted = actions.mean(dim=0), torch.sigmoid(outputs / 2)
    else:
        sizes = [3] if does == "discrete" else [2, 3, 4, 2]
        columns = zip(actions.reshape(len(actions), -1).T, sizes, strict=True)
        found = torch.cat([column.bincount(minlength=n) for column, n in columns]) / len(actions)
        wanted = torch.cat([torch.softmax(part / 2, 0) for part in outputs.split(sizes)])
    torch.testing.assert_close(found, wanted, atol=0.04, rtol=0)


def test_episodes_are_shaped_masked_new_and_valid():
    masked = problem_of("env=gym", "env.entry_point=tests.odd:OneWay", "env.shaping.reward_scale=3")
    for episode in masked.collect(masked.model(), 4):
        assert episode.allowed.equal(torch.eye(2, dtype=bool)[episode.actions])
        assert episode.rewards.tolist() == [3] * 4

    problem = problem_of(*ON_POINT, "env.kwargs.fault=nan_observation")
    first, second = (problem.collect(problem.model(), 6) for _ in range(2))
    assert len(first) == len(second) == 3
    assert not first[0].inputs.equal(second[0].inputs)
    assert not first[0].terminated.any()


def test_what_cannot_be_played_is_refused():
    problem = problem_of(*ON_POINT)
    for arguments, named in [((0,), "episodes"), ((1, -1), "noise"), ((1, [1, 1]), "noise")]:
        with pytest.raises(ValueError, match=named):
            problem.collect(problem.model(), *arguments)
    with pytest.raises(ValueError, match=r"problem\.model"):
        problem.collect(torch.nn.Linear(7, 7), 1)
    with pytest.raises(DivergedError):
        problem.collect(problem.initial * np.nan, 1)


def test_reinforce_learns_continuous_actions_and_its_steps_are_counted(reinforce):
    algo = {"_target_": "learners.Reinforce", "noise": 0.3, "gamma": 0, "learning_rate": 0.05}
    run = rlbench.train(
        *ON_POINT, "model=linear", "launcher=local", "budget.iterations=40", algo=algo
    )
    assert run.dir.parent.name == "Reinforce"
    assert run.metrics[-1]["steps"] == 40 * 16 * 3
    assert run.result["return_mean"] > -0.1  # it starts at about -1


def test_reinforce_repeats_bit_for_bit_through_a_kill_and_on_workers(reinforce):
    settings = ["algo._target_=learners.Dithering", "env=gym", "env.id=mine:Point-v0", *BRIEF]
    settings += ["env.kwargs.fault=hang", "env.lanes_per_task=4", "budget.iterations=6"]
    torch.manual_seed(5)
    untouched = torch.get_rng_state()
    whole = train(*settings, "run_dir=whole")
    assert torch.get_rng_state().equal(untouched)

    saving = ["run_dir=killed", "checkpoint.every_seconds=0", "launcher.workers=2"]
    Path("doomed").touch()
    with started(*settings, *saving) as process:
        wait_for(lambda: list(Path().glob("hanging.*")), process)
        process.kill()
        finish(process, status=None)
    Path("break").unlink()
    Path("doomed").unlink()
    assert checkpoint.load(Path("killed/checkpoint"), print)["tally"]["iterations"] == 3
    train(*settings, "run_dir=killed")
    assert outcome("killed") == outcome(whole.dir)


def test_unroll_goes_on_from_the_last_call():
    problem = problem_of("env=pendulum", "env.max_steps=5")
    first, second = (problem.unroll(problem.model(), 6, lanes=2) for _ in range(2))
    assert [len(piece.rewards) for piece in first] == [3, 3]
    assert [len(piece.rewards) for piece in second] == [2, 1, 2, 1]
    assert second[0].inputs[0].equal(first[0].next_inputs[-1])
    assert not any(piece.terminated.any() for piece in second)
    with pytest.raises(ValueError, match="above 0"):
        problem.unroll(problem.model(), 0)
