import dataclasses
import json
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
from rlbench.policies.episode_noise import EpisodeNoise
from rlbench.policies.export import genome as twin
from rlbench.policies.export.network import Tanh
from rlbench.policies.export.trial import TYPES
from rlbench.runs.folder import RunFolder
from tests import mine, tiny
from tests.helpers import BRIEF, ROOT, train
from tests.policies.made import Sampled, made, saved

EVOLVED = ["algo=openes", "algo.population=4", "algo.episodes=1", "budget.iterations=2", *BRIEF]
UNIT = spaces.Box(-1, 1, (3,))
WIDE = spaces.Box(-3, 3, (3,))
WORLD_MODEL = [text for text in tiny.MORE["world_model"] if text.startswith("model.")]
WORLD_MODEL.remove("model.memory_updates=4")
WORLD_MODEL += ["model=world_model", "model.action_repeat=1", "model.frames=30"]
WORLD_MODEL += ["model.refit_at=[]", "model.vision_updates=1"]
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

class SeldomWrong(Plain):
    def forward(self, x):
        traced = torch.compiler.is_exporting()
        return super().forward(x) + (x[:, :1] > 1.9) * 0.1 * traced

class Reservoir(nn.Sequential):
    def __init__(self, inputs, outputs):
        fixed = nn.Linear(inputs, 6).requires_grad_(False)
        super().__init__(fixed, nn.BatchNorm1d(6), nn.Linear(6, outputs))
"""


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
        (observation, info), steps, over = env.reset(seed=seed), [], False
        policy.reset(seed=seed)
        while not over:
            action = np.asarray(policy.act(observation, info))[()]
            inputs = {(rename or {}).get(k, k): v for k, v in named(observation).items()}
            steps.append((info | inputs, action))
            observation, _, *ends, info = env.step(action)
            over = any(ends)
        episodes.append(steps[: len(steps) - seed])  # so that the batch shrinks to one
    assert len({action.tobytes() for steps in episodes for _, action in steps}) > 1
    return largest_error(onnxruntime.InferenceSession("out/policy.onnx"), episodes)


def largest_error(session, episodes):
    """All episodes go through the graph in one batch, which shrinks as they end."""
    ports, worst = {port.name: port for port in session.get_inputs()}, 0.0
    names = ["noise", "state"][: len(session.get_outputs())]  # A Dict may have a key `state`.
    widths = {name: ports.pop(name).shape[1] for name in names if name in ports}
    states = np.zeros((len(episodes), widths.get("state", 0)), np.float32)
    noise = EpisodeNoise(len(episodes), (widths.get("noise", 0),))
    noise.seed(np.arange(len(episodes)), np.arange(len(episodes)))
    for step in range(max(map(len, episodes))):
        live = np.flatnonzero([step < len(episode) for episode in episodes])
        seen, expected = zip(*(episodes[index][step] for index in live), strict=True)
        feed = {name: np.array([s[name] for s in seen], TYPES[p.type]) for name, p in ports.items()}
        further = {"state": states[live], "noise": noise(live)}
        actions, *state = session.run(None, feed | {name: further[name] for name in widths})
        if state:
            states[live] = state[0]
        expected = np.array(expected)
        assert (actions.shape, actions.dtype) == (expected.shape, expected.dtype)
        worst = np.maximum(worst, np.abs(actions.astype(float) - expected).max())
    return worst


def module(name):
    return {"type": "torch", "target": f"modules.{name}", "kwargs": {}, "shape": [3]}


def stirred(run, spread=0.3):
    """A policy file with larger weights than so short a training gives."""
    data = storage.read(run)
    parameters = data.arrays["parameters"]
    noise = np.random.default_rng(0).normal(0, spread, parameters.shape).astype(np.float32)
    return saved(data.holding(parameters=parameters + noise))


@pytest.fixture
def modules(monkeypatch):
    Path("modules.py").write_text(MODULES)
    monkeypatch.syspath_prepend(Path.cwd())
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


def test_a_trained_rnn_and_the_manuals_example(cli):
    run = stirred(train(*EVOLVED, "env=pendulum", "model=rnn", "model.hidden=[6,5]").dir)
    assert "input_mean" in storage.read(run).arrays
    assert difference(cli, run, gymnasium.make("Pendulum-v1")) < 1e-4
    assert str(ROOT).encode() not in Path("out/policy.onnx").read_bytes()

    example = (ROOT / "docs/export.md").read_text().split("```python")[1].split("```")[0]
    example += "import sys; assert not {'rlbench', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-I", "-c", example], check=True, cwd="out")
    assert onnxruntime.InferenceSession("out/policy.onnx").get_inputs()[0].shape == ["batch", 3]


def test_the_graphs_tanh_is_the_kernels():
    x = np.linspace(-9, 9, 1001, dtype=np.float32)[:, None]
    expected = Dense(np.array([[[1], [0]]]), "tanh")(x, np.zeros(len(x), np.int64))[:, :1]
    np.testing.assert_allclose(Tanh()(torch.tensor(x)), expected, rtol=0, atol=6e-7)


@pytest.mark.parametrize("arrays", [{"log_std": np.float32([-1, 0, 1])}, {}])
def test_sampled_numbers_whose_deviations_are_an_array_or_further_outputs(arrays, cli):
    env = Sampled(UNIT, WIDE)
    data = made(env, {"hidden": [5]}, more_outputs=0 if arrays else 3).with_sampling(**arrays)
    assert difference(cli, saved(data.acting("sampled")), env) < 1e-4


@pytest.mark.parametrize("does", [spaces.Discrete(4, start=1), spaces.MultiBinary(3)])
def test_sampled_choices_under_a_mask_and_sampled_bits(does, cli):
    masks = isinstance(does, spaces.Discrete)
    env = Sampled(UNIT, does, masks)
    data = made(env, {"type": "rnn", "hidden": [3]}, action_mask=masks)
    assert difference(cli, saved(data.with_sampling().acting("sampled")), env) == 0
    names = [port.name for port in onnxruntime.InferenceSession("out/policy.onnx").get_inputs()]
    assert names == ["observation", *["action_mask"] * masks, "noise", "state"]


def test_a_hebbian_networks_weights_are_its_state(cli):
    rules = ["model=hebbian", "model.hidden=[5,3]", "algo.learning_rate=0.5", "env.max_steps=30"]
    run = train("env=pendulum", "preset=none", *EVOLVED, *rules)
    assert difference(cli, run.dir, gymnasium.make("Pendulum-v1", max_episode_steps=30)) < 1e-3
    ports = onnxruntime.InferenceSession("out/policy.onnx").get_inputs()
    assert [(port.name, port.shape[1]) for port in ports] == [("observation", 3), ("state", 38)]


def test_observations_in_any_units_and_vast_bounds(cli):
    origins, units = np.array([1e9, 3e-9, 1e5]), np.array([1, 1e-9, 1])
    far = spaces.Box(1e9 - 1, 1e9 + 1, (1,), np.float64)
    small = spaces.Box(2e-9, 4e-9, (1,), np.float64)
    sees = spaces.Tuple([far, small, spaces.Box(1e5 - 1, 1e5 + 1, (1,), np.float32)])
    env = Sampled(sees, spaces.Box(-3.4e38, 3.4e38, (2,)))
    data = made(env).holding(input_mean=origins + units / 3, input_scale=1 / units)
    assert difference(cli, saved(data), env) < 1e-4
    types = [port.type for port in onnxruntime.InferenceSession("out/policy.onnx").get_inputs()]
    assert types == ["tensor(double)", "tensor(float)", "tensor(float)"]


def test_a_users_module_that_measures_its_batch(modules, cli):
    env = Sampled(UNIT, UNIT)
    assert difference(cli, saved(made(env, module("Measuring"))), env) < 1e-4


def test_a_users_module_with_frozen_weights_and_batch_statistics(modules, cli):
    env, rng = Sampled(UNIT, UNIT), np.random.default_rng(0)
    shapes = {"0.weight": (6, 3), "0.bias": 6, "1.running_mean": 6, "1.running_var": 6}
    buffers = {f"buffers/{name}": rng.random(shape, "f4") + 0.1 for name, shape in shapes.items()}
    assert difference(cli, saved(made(env, module("Reservoir")).holding(**buffers)), env) < 1e-4


@pytest.mark.parametrize("recurrent", [False, True])
def test_neat(recurrent, cli):
    grown = ["algo.genome.num_hidden=3", "algo.genome.node_add_prob=0.9", "budget.iterations=4"]
    run = train("algo=neat", "env=pendulum", *EVOLVED[1:], *grown, f"algo.recurrent={recurrent}")
    assert difference(cli, run.dir, gymnasium.make("Pendulum-v1")) < 1e-4


def test_every_function_of_a_genome(cli):
    assert (tuple(twin.ACTIVATE), tuple(twin.AGGREGATE)) == (
        genome.ACTIVATIONS,
        genome.AGGREGATIONS,
    )
    count, rng = len(genome.ACTIVATIONS) + 2, np.random.default_rng(0)
    env = Sampled(spaces.Box(-1, 1, (4,)), spaces.Box(-np.inf, np.inf, (count,)))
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
    data = storage.PolicyData(made(env).spec | {"network": network}, arrays)
    assert difference(cli, saved(data), env) < 1e-4


@pytest.mark.parametrize(
    ("sees", "does"),
    [
        ("box", "unbounded"),
        ("scalar", "integers"),
        ("discrete", "multibinary"),
        ("multidiscrete", "multidiscrete"),
        ("nested", "discrete"),
    ],
)
def test_spaces(sees, does, cli):
    env = Sampled(mine.OBSERVATIONS[sees], mine.ACTIONS[does])
    assert difference(cli, saved(made(env)), env) < 1e-4


def test_stacked_frames_through_kernels_and_strides(sampled, cli):
    layers = ["model=cnn", "model.channels=[3,2]", "model.kernels=[8,4]", "model.strides=[4,2]"]
    run, env = sampled(spaces.Box(0, 255, (4, 36, 28), np.uint8), mine.ACTIONS["box"], *layers)
    assert difference(cli, stirred(run, 0.05), env) < 1e-4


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
        "model.memory=0 model.grey=false",
        "model.vision=conv model.frame_size=64 model.grey=false model.memory_updates=1",
    ],
)
def test_world_models(model, sampled, cli):
    small = [text for text in WORLD_MODEL if "encoder_width" not in text or "conv" not in model]
    sees = spaces.Box(0, 255, (96, 96, 3) if "conv" in model else (64, 32, 3), np.uint8)
    run, env = sampled(sees, mine.ACTIONS["box"], *small, *model.split())
    assert difference(cli, stirred(run, 0.1), env) < 1e-4


def test_a_stored_world_model_on_carracing(cli):
    env = gymnasium.make("CarRacing-v3", max_episode_steps=20)
    assert difference(cli, FIXTURES / "world_model-finished", env) < 1e-4


def test_a_world_model_obeys_masks_while_it_repeats_its_choice(sampled, cli):
    sees, does = spaces.Box(0, 255, (32, 32, 3), np.uint8), spaces.Discrete(4)
    run, _ = sampled(sees, does, *WORLD_MODEL, "model.action_repeat=3", "model.memory_updates=1")
    data = storage.read(stirred(run))
    masked = saved(dataclasses.replace(data, spec=data.spec | {"action_mask": True}))
    assert difference(cli, masked, Sampled(sees, does, masks=True)) == 0


def test_actions_that_saturate_at_a_bound_of_zero_are_not_taken_for_a_difference(cli):
    env = Sampled(WIDE, spaces.Box(np.float32([0, -300]), np.float32([0.4, 0])))
    assert difference(cli, saved(made(env, spread=4.0)), env) < 1e-4


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Branching", "not branch on values"),
        ("Noisy", "differs from the policy"),
        ("SeldomWrong", "differs from the policy"),
    ],
)
def test_a_module_that_no_graph_can_stand_for_is_refused(name, message, modules, cli):
    file = saved(made(Sampled(WIDE, UNIT), module(name)))
    output = cli("export", file, "--onnx", "p.onnx", "--trust", status=2)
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
