"""What a user's module holds beside the parameters that are trained, and convolutions' shapes."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from torch import nn

from rlbench.algos import fit
from rlbench.config.compose import compose
from rlbench.envs.batch import EnvInfo
from rlbench.errors import InputError
from rlbench.policies import storage, torch_network
from rlbench.policies.architecture import dense
from rlbench.policies.mlp import MLP
from rlbench.policies.settings import CNNSettings
from tests.helpers import BRIEF, train

FRAMES = EnvInfo(Box(0, 255, (4, 84, 84), np.uint8), Discrete(6), 100)
OWN = ["env=pendulum", "model=torch", f"model._target_={__name__}.Reservoir", *BRIEF]


class Reservoir(nn.Sequential):
    """A random layer that is not to be trained, and batch statistics."""

    def __init__(self, inputs, outputs):
        fixed = nn.Linear(inputs, 5).requires_grad_(False)
        super().__init__(fixed, nn.BatchNorm1d(5, affine=False), nn.Linear(5, outputs))


def reservoir(outputs):
    spec = {"type": "torch", "target": f"{__name__}.Reservoir", "kwargs": {}, "shape": [3]}
    return spec | {"inputs": 3, "outputs": outputs}


def cnn(channels, kernels, strides):
    model = CNNSettings("cnn", None, channels, kernels, strides, [512], "relu")
    return torch_network.cnn(model, FRAMES)


def outputs_of(network, inputs):
    network.start(np.zeros(len(inputs), int))
    return network(inputs, np.arange(len(inputs)))


@pytest.mark.parametrize(
    "algo",
    [
        "algo=cma algo.population=4 algo.episodes=1 budget.iterations=2",
        "algo=ppo algo.steps=200 algo.epochs=1 budget.iterations=2",
        "algo=sac algo.warmup_steps=190 algo.batch_size=8 budget.steps=210",
    ],
)
def test_a_frozen_layer_is_neither_searched_nor_changed(algo):
    overrides = [*OWN, *algo.split(), "seed=3"]
    first = compose(overrides).setup.architecture
    assert first.size() == 6
    arrays = storage.read(train(*overrides).dir).arrays
    for name in ("buffers/0.weight", "buffers/0.bias"):
        np.testing.assert_array_equal(arrays[name], first.buffers(3)[name])
        assert (arrays[name] != first.buffers(4)[name]).all()


def test_evolution_searches_a_frozen_layer_on_request():
    search = [*OWN, "algo=cma", "algo.population=4", "algo.episodes=1", "budget.iterations=1"]
    run = train(*search, "model.search_frozen=true")
    searched = storage.read(run.dir).arrays["parameters"]
    assert searched.shape == (1, 26)

    later = storage.read(train(*search, f"model.init_from={run.dir}").dir)
    np.testing.assert_array_equal(later.arrays["buffers/0.weight"].ravel(), searched[0, :15])
    with pytest.raises(InputError, match=r"model\.search_frozen: has no effect"):
        compose([*OWN, "algo=ppo", "model.search_frozen=true"])


def takes_our_key(inputs, outputs, search_frozen=False):
    return nn.Linear(inputs, outputs)


def test_a_constructor_cannot_lose_an_argument_to_search_frozen():
    with pytest.raises(InputError, match="Give that argument another name"):
        compose([*OWN, f"model._target_={__name__}.takes_our_key", "model.search_frozen=true"])


def test_a_policy_acts_with_its_buffers_and_hands_them_on_without_its_further_outputs():
    module, inputs = torch_network.build_trainable(reservoir(2), 1), torch.randn(9, 3) + 4
    module.train()(inputs)
    expected = module.eval()(inputs).detach()
    parameters = nn.utils.parameters_to_vector(module.parameters()).detach().numpy()
    arrays = {"parameters": parameters[None]} | torch_network.buffers_of(module)
    wide = torch_network.TorchNetwork(reservoir(2), arrays)
    np.testing.assert_allclose(outputs_of(wide, inputs.numpy()), expected, atol=1e-6)

    vector, buffers = torch_network.ModuleArchitecture(reservoir(1)).taken_from(
        reservoir(2), arrays
    )
    narrow = torch_network.TorchNetwork(
        reservoir(1), {"parameters": np.array([vector] * 2)} | buffers
    )
    np.testing.assert_allclose(outputs_of(narrow, inputs.numpy()), expected[:, :1], atol=1e-6)


@pytest.mark.parametrize("kind", ["mlp", "rnn"])
def test_a_dense_network_is_handed_on_without_its_further_outputs(kind):
    wide, narrow, rng = dense(kind, 3, 4, [5]), dense(kind, 3, 2, [5]), np.random.default_rng(0)
    arrays, inputs = {"parameters": rng.normal(size=(1, wide.size()))}, rng.random((6, 3), "f4")
    taken = {"parameters": narrow.taken_from(wide.network, arrays)[0][None]}
    expected = outputs_of(MLP(wide.network, arrays), inputs)[:, :2]
    np.testing.assert_allclose(outputs_of(MLP(narrow.network, taken), inputs)[:, :2], expected)


def test_the_nature_network_can_be_written():
    architecture = cnn([32, 64, 64], [8, 4, 3], [4, 2, 1])
    arrays = {"parameters": np.float32([architecture.initial(0)])}
    layers = [nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU()]
    layers += [nn.Conv2d(64, 64, 3, 1), nn.ReLU(), nn.Flatten()]
    nature = nn.Sequential(*layers, nn.Linear(3136, 512), nn.ReLU(), nn.Linear(512, 6))
    assert architecture.size() == 1_687_206
    nn.utils.vector_to_parameters(torch.tensor(arrays["parameters"][0]), nature.parameters())
    frames = torch.rand(3, 4, 84, 84)
    found = outputs_of(
        torch_network.TorchNetwork(architecture.network, arrays), frames.flatten(1).numpy()
    )
    np.testing.assert_allclose(found, nature(frames).detach(), atol=1e-6)


@pytest.mark.parametrize(
    ("kernels", "strides", "message"),
    [
        ([8], None, "model.kernels: has 1 entries"),
        (None, [4, 2, 1], "model.strides: has 3 entries"),
        ([8, 21], [4, 1], "convolution 2 has a kernel of 21, and its image is 20 x 20"),
    ],
)
def test_convolutions_that_do_not_fit_are_refused(kernels, strides, message):
    with pytest.raises(InputError, match=message):
        cnn([2, 2], kernels, strides).size()


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_stacked_frames_get_convolutions_by_default(algo):
    assert (
        fit.default_model(compose([f"algo={algo}", "env=cartpole"]).settings.algo, FRAMES) == "cnn"
    )
