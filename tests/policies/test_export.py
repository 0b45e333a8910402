import dataclasses
import json
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

import rlbench
from rlbench.kernels.dense import Dense
from rlbench.policies import genome, storage
from rlbench.policies.export import genome as twin
from rlbench.policies.export.network import Tanh
from rlbench.runs.folder import RunFolder
from tests import mine, tiny
from tests.helpers import BRIEF, ROOT, train

EVOLVED = ["algo=openes", "algo.population=4", "algo.episodes=1", "budget.iterations=2", *BRIEF]
FIXTURES = ROOT / "tests/fixtures/format-1"
MODULES = """
import torch
from torch import nn

class Plain(nn.Sequential):
    def __init__(self, inputs, outputs):
        super().__init__(nn.Linear(inputs, 6), nn.LayerNorm(6), nn.Dropout(), nn.Linear(6, outputs))

class Measuring(Plain):
    def forward(self, x):
        return super().forward(x.view(len(x), -1))

class Branching(Plain):
    def forward(self, x):
        return super().forward(x) if x.sum() > 0 else -super().forward(x)

class Noisy(Plain):
    def forward(self, x):
        return super().forward(x + torch.randn_like(x))
"""


class Sampled(gymnasium.Env):
    """Shows samples of any space."""

    def __init__(self, sees, does):
        self.observation_space, self.action_space = sees, does

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.left = 12
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.left -= 1
        return self.observation_space.sample(), 0.0, not self.left, False, {}


def named(value, name=""):
    """The graph's inputs, as the manual names them."""
    if not isinstance(value, dict | tuple):
        return {name or "observation": value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    prefix = f"{name}." if name else "" if isinstance(value, dict) else "observation."
    return {k: v for key, part in parts for k, v in named(part, f"{prefix}{key}").items()}


def difference(cli, run, env, rename=None):
    """Between the policy's actions and the graph's, over three whole episodes."""
    cli("export", run, "--onnx", "out/policy.onnx", "--trust")
    policy, episodes = rlbench.load_policy(run, trust=True), []
    for seed in range(3):
        (observation, _), steps, over = env.reset(seed=seed), [], False
        policy.reset()
        while not over:
            action = np.asarray(policy.act(observation))[()]
            steps.append(
                ({(rename or {}).get(k, k): v for k, v in named(observation).items()}, action)
            )
            observation, _, *ends, _ = env.step(action)
            over = any(ends)
        episodes.append(steps[: len(steps) - seed])  # so that the batch shrinks to one
    assert len({action.tobytes() for steps in episodes for _, action in steps}) > 1
    Path("episodes.pickle").write_bytes(pickle.dumps(episodes))
    alone = [sys.executable, "-I", Path(__file__).with_name("onnx_alone.py")]
    return float(subprocess.check_output([*alone, "out/policy.onnx", "episodes.pickle"]))


def stirred(run, spread=0.3, **spec):
    """A policy file with larger weights than so short a training gives."""
    data = storage.read(run)
    parameters = data.arrays["parameters"]
    noise = np.random.default_rng(0).normal(0, spread, parameters.shape).astype(np.float32)
    data = dataclasses.replace(data.holding(parameters=parameters + noise), spec=data.spec | spec)
    Path("stirred.safetensors").write_bytes(storage.encode(data))
    return "stirred.safetensors"


@pytest.fixture
def modules():
    Path("modules.py").write_text(MODULES)
    yield lambda name: ["model=torch", f"model._target_=modules.{name}"]
    del sys.modules["modules"]


@pytest.fixture
def sampled():
    """Trains on some spaces, and returns the run and their environment."""

    def make(sees, does, *overrides):
        gymnasium.register("Sampled-v0", lambda: Sampled(sees, does))
        run = train(*EVOLVED, "env=gym", "env.id=Sampled-v0", "env.reuse=false", *overrides)
        return run.dir, Sampled(sees, does)

    yield make
    del gymnasium.registry["Sampled-v0"]


@pytest.mark.parametrize("model", ["model=mlp", "model=rnn model.hidden=[6,5]"])
def test_dense_networks(model, cli):
    run = stirred(train(*EVOLVED, "env=pendulum", *model.split()).dir)
    assert "input_mean" in storage.read(run).arrays
    assert difference(cli, run, gymnasium.make("Pendulum-v1")) < 1e-4
    assert str(ROOT).encode() not in Path("out/policy.onnx").read_bytes()


def test_the_graphs_tanh_is_the_kernels():
    x = np.linspace(-9, 9, 1001, dtype=np.float32)[:, None]
    expected = Dense(np.array([[[1], [0]]]), "tanh")(x, np.zeros(len(x), np.int64))[:, :1]
    np.testing.assert_allclose(Tanh()(torch.tensor(x)), expected, rtol=0, atol=6e-7)


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_learners_by_gradient(algo, cli):
    brief = ["env=pendulum", "model.hidden=[8]", "budget.iterations=1", *BRIEF]
    run = stirred(train(f"algo={algo}", *brief).dir, spread=1)
    assert difference(cli, run, gymnasium.make("Pendulum-v1")) < 1e-4


@pytest.mark.parametrize("name", ["Plain", "Measuring"])
def test_a_users_module(name, modules, cli):
    run = train(*EVOLVED, "env=pendulum", *modules(name)).dir
    assert difference(cli, run, gymnasium.make("Pendulum-v1")) < 1e-4


@pytest.mark.parametrize("recurrent", [False, True])
def test_neat(recurrent, cli):
    grown = ["algo.genome.num_hidden=3", "algo.genome.node_add_prob=0.9", "budget.iterations=4"]
    run = train("algo=neat", "env=pendulum", *EVOLVED[1:], *grown, f"algo.recurrent={recurrent}")
    assert difference(cli, run.dir, gymnasium.make("Pendulum-v1")) < 1e-4


def test_every_function_of_a_genome(sampled, cli):
    assert (tuple(twin.ACTIVATE), tuple(twin.AGGREGATE)) == (
        genome.ACTIVATIONS,
        genome.AGGREGATIONS,
    )
    count, rng = len(genome.ACTIVATIONS) + 2, np.random.default_rng(0)
    run, env = sampled(
        spaces.Box(-1, 1, (4,)), spaces.Box(-np.inf, np.inf, (count,)), "algo.normalise=false"
    )
    links = [3, 4] * (count // 2 - 1) + [0, 0]
    kinds = [(i, i % 7) for i in range(count - 2)] + [(0, genome.PRODUCT), (0, genome.MAX)]
    arrays = {
        "sizes": np.array([count]),
        "nodes": np.array([(4 + i, *kinds[i], links[i]) for i in range(count)]),
        "node_weights": rng.normal(0, 0.5, (count, 2)),
        "sources": np.concatenate(
            [rng.permutation(4 + min(i, 2))[:n] for i, n in enumerate(links)]
        ),
        "weights": rng.normal(size=sum(links)),
    }
    network = {"type": "genome", "inputs": 4, "outputs": count}
    network |= {"recurrent": False, "positive_outputs": True}
    data = storage.PolicyData(storage.read(run).spec | {"network": network}, arrays)
    Path("genome.safetensors").write_bytes(storage.encode(data))
    assert difference(cli, "genome.safetensors", env) < 1e-4


@pytest.mark.parametrize(
    ("sees", "does", "model"),
    [
        ("image", "box", "cnn"),
        ("box", "unbounded", "linear"),
        ("scalar", "integers", "linear"),
        ("discrete", "multibinary", "linear"),
        ("multidiscrete", "multidiscrete", "linear"),
        ("nested", "discrete", "linear"),
    ],
)
def test_spaces(sees, does, model, sampled, cli):
    run, env = sampled(mine.OBSERVATIONS[sees], mine.ACTIONS[does], f"model={model}")
    assert difference(cli, stirred(run, 0.05 if model == "cnn" else 0.5), env) < 1e-4


def test_a_dict_of_an_image_and_vectors_with_awkward_keys_and_a_mask(sampled, cli):
    vectors = dict.fromkeys(("action", "state", "relu", "cat"), spaces.Box(-1, 1, (2,)))
    sees = spaces.Dict(
        image=mine.OBSERVATIONS["image"], action_mask=spaces.MultiBinary(3), **vectors
    )
    run, env = sampled(sees, spaces.Discrete(3), "model=cnn")
    assert difference(cli, run, env, rename={"action": "observation.action"}) == 0


@pytest.mark.parametrize(
    "model",
    [
        "model.action_repeat=3",
        "model.memory=0 model.grey=false",
        "model.vision=conv model.frame_size=64 model.grey=false",
    ],
)
def test_world_models(model, sampled, cli):
    small = [text for text in tiny.MORE["world_model"] if text.startswith("model.")]
    small += ["model=world_model", "model.action_repeat=1", "model.frames=30", "model.refit_at=[]"]
    sees = spaces.Box(0, 255, (96, 96, 3) if "conv" in model else (64, 32, 3), np.uint8)
    run, env = sampled(sees, mine.ACTIONS["box"], *small, *model.split(), "model.vision_updates=1")
    assert difference(cli, stirred(run, 0.1), env) < 1e-4


def test_a_stored_world_model_on_carracing(cli):
    env = gymnasium.make("CarRacing-v3", max_episode_steps=20)
    assert difference(cli, FIXTURES / "world_model-finished", env) < 1e-4


def test_the_manuals_example(cli):
    run = train(*EVOLVED, "env=pendulum", "model=rnn").dir
    assert "next_state" in cli("export", run, "--onnx", "policy.onnx")
    example = (ROOT / "docs/export.md").read_text().split("```python")[1].split("```")[0]
    subprocess.run([sys.executable, "-I", "-c", example], check=True)
    assert onnxruntime.InferenceSession("policy.onnx").get_inputs()[0].shape == ["batch", 3]


@pytest.mark.parametrize(
    ("name", "message"),
    [("Branching", "not branch on values"), ("Noisy", "differs from the policy")],
)
def test_a_module_that_no_graph_can_stand_for_is_refused(name, message, modules, cli):
    run = train(*EVOLVED, "env=pendulum", *modules("Plain")).dir
    network = storage.read(run).spec["network"] | {"target": f"modules.{name}"}
    torch.manual_seed(0)
    output = cli("export", stirred(run, network=network), "--onnx", "p.onnx", "--trust", status=2)
    assert message in output
    assert len(output.splitlines()) <= 2
    assert not Path("p.onnx").exists()


def test_teams_strangers_code_and_bad_paths_are_refused(modules, cli):
    def refusal(run, path="p.onnx"):
        return cli("export", run, "--onnx", path, status=2)

    assert "only those of single agents" in refusal(FIXTURES / "dial-finished")
    assert "no such policy" in refusal("nowhere")
    folder = RunFolder(train(*EVOLVED, "env=pendulum", *modules("Plain")).dir)
    assert "ends in .onnx" in refusal(folder.path, folder.policy_file)
    assert "cannot write" in refusal(folder.path, "mine.py/p.onnx")
    folder.record_file.write_text(json.dumps(folder.record() | {"owner": "another"}))
    assert "--trust" in refusal(folder.path)
    assert not Path("p.onnx").exists()
