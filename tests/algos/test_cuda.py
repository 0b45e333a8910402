"""Every path that `device=cuda` takes. Skipped where there is no GPU."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.helpers import BRIEF, build, command, example_files, outcome, train
from tests.tasks import QUICK, side
from tests.tiny import CASES

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
MODELS = {
    "vector": ["model=mlp", "model.hidden=[16]"],
    "mixed": ["model=cnn", "model.channels=[3]", "model.hidden=[16]"],
    "image": ["model=torch", "model._target_=tests.tasks.network"],
}
TEAMS = ["commdqn", "commac", "dial", "dial_in_chunks", "rial", "commppo"]
RUNS = {name: CASES[name] for name in [*QUICK, *TEAMS, "world_model", "dream", "pbt"]}
RUNS |= {
    "smooth": [*CASES["ppo"], "algo.learner._target_=smooth.Smooth"],
    "ensemble": [*CASES["sac"], "algo.learner._target_=ensemble.EnsembleSAC"],
    "reinforce": ["algo._target_=reinforce.Reinforce", "env=cartpole", *BRIEF],
    "buffers": [*side("sac"), "model=torch", "model._target_=tests.tasks.regularised"],
    "rnn": [*CASES["ppo"], "model=rnn"],
}
DRAWING = """
class Drawing(Reinforce):
    def step(self):
        return super().step() | {"train/draw": torch.rand((), device="cuda")}
"""


@pytest.fixture(autouse=True)
def examples_of_the_docs(project):
    sources = example_files("learners", "extending")
    for name in ("smooth.py", "ensemble.py", "reinforce.py"):
        Path(name).write_text(sources[name])


@pytest.mark.parametrize(
    ("algo", "sees"),
    [(algo, sees) for algo in QUICK for sees in MODELS if algo != "xqc" or sees == "vector"],
)
def test_a_single_agent_learns(algo, sees):
    settings = [*side(algo, sees), *MODELS[sees], *["algo.per=true"] * (algo != "ppo")]
    agent = build(*settings, "device=cuda").learner
    assert (agent if algo == "ppo" else agent.learner).networks.vector.is_cuda
    assert train(*settings, "device=cuda").result["return_mean"] == 4


@pytest.mark.parametrize(
    "settings",
    [*(side(algo) for algo in QUICK), [*side("ppo", "cue", "multidiscrete"), "model=rnn"]],
    ids=[*QUICK, "rnn"],
)
def test_an_iteration_gives_the_cpus_weights(settings):
    cpu, gpu = (build(*settings, "algo.learning_rate=1e-4", f"device={d}") for d in ("cpu", "cuda"))
    start = cpu.policy().arrays["parameters"]
    for algorithm in (cpu, gpu):
        algorithm.step()
    expected, found = (own.policy().arrays["parameters"] for own in (cpu, gpu))
    assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected - start)


@pytest.mark.parametrize("case", RUNS)
def test_a_run_continues(case, cli):
    train(*RUNS[case], "device=cuda", "budget.iterations=3", "run_dir=run")
    cli("resume", "run", "budget.iterations=5")
    rows, result, _ = outcome("run")
    assert len(rows) == 5 and np.isfinite(result["return_mean"])


@pytest.mark.parametrize("case", ["ppo", "sac", "dial", "world_model", "reinforce"])
def test_a_pool_serves_the_gpu_and_the_run_opens_without_one(case):
    words = [*RUNS[case], "device=auto", "launcher=multiprocess", "launcher.workers=2"]
    command(*words, "budget.iterations=3", "run_dir=run")
    assert "device: cuda" in Path("run/config.yaml").read_text()
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert "return" in command("eval", "run", env=no_gpu)
    refusal = command("resume", "run", "budget.iterations=5", env=no_gpu, status=2)
    assert "only be resumed on a GPU" in refusal


def test_an_algorithms_draws_on_the_gpu_follow_the_seed(cli):
    def draws(folder, *changes):
        words = ["algo._target_=drawing.Drawing", "env=cartpole", *BRIEF, "device=cuda"]
        train(*words, "budget.iterations=2", f"run_dir={folder}", *changes)
        cli("resume", folder, "budget.iterations=3")
        return [row["train/draw"] for row in outcome(folder)[0]]

    Path("drawing.py").write_text(Path("reinforce.py").read_text() + DRAWING)
    first = draws("first")
    assert len(set(first)) == 3
    assert draws("again", "budget.iterations=1") == first
    assert draws("other", "seed=1") != first


def test_the_full_world_model_encodes_on_the_gpu():
    run = train(
        *(text for text in CASES["world_model"] if "encoder_width" not in text),
        "model=world_model_full",
        "model.frame_size=64",
        "model.memory=16",
        "device=cuda",
        "budget.iterations=3",
    )
    assert np.isfinite(run.result["return_mean"])
