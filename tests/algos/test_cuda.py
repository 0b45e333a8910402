"""Every path that `device=cuda` takes. Skipped where there is no GPU."""

import numpy as np
import pytest
import torch

from tests.helpers import build, outcome, train
from tests.tasks import QUICK, side
from tests.tiny import CASES

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
MODELS = {
    "vector": ["model=mlp", "model.hidden=[16]"],
    "mixed": ["model=cnn", "model.channels=[3]", "model.hidden=[16]"],
    "image": ["model=torch", "model._target_=tests.tasks.network"],
}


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


@pytest.mark.parametrize(
    "case", [*QUICK, "commdqn", "commac", "dial_in_chunks", "rial", "commppo", "world_model", "pbt"]
)
def test_a_run_continues(case, cli):
    train(*CASES[case], "device=cuda", "budget.iterations=3", "run_dir=run")
    cli("resume", "run", "budget.iterations=5")
    rows, result, _ = outcome("run")
    assert len(rows) == 5 and np.isfinite(result["return_mean"])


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
