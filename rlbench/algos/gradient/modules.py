"""The torch modules that gradient learners train, with parameters in the order of a policy's."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.algos.gradient.compiled_pass import compiled_pass, plain_pass

LAST_LAYER_RANGE = 3e-3  # so that first actions and values are near zero

# From a layer's (inputs, outputs), and whether it is the last, to its (inputs + 1, outputs) matrix.
Initialiser = Callable[[int, int, bool], np.ndarray]


def uniform(rng: np.random.Generator) -> Initialiser:
    """Return the initialiser of Lillicrap et al. (2016)."""

    def draw(inputs: int, outputs: int, last: bool) -> np.ndarray:
        limit = LAST_LAYER_RANGE if last else 1 / math.sqrt(inputs)
        return rng.uniform(-limit, limit, (inputs + 1, outputs))

    return draw


def orthogonal(rng: np.random.Generator, last_gain: float) -> Initialiser:
    """Return the initialiser of Saxe et al. (2014), with a gain of √2 in hidden layers."""

    def draw(inputs: int, outputs: int, last: bool) -> np.ndarray:
        q, r = np.linalg.qr(rng.standard_normal((max(inputs, outputs), min(inputs, outputs))))
        q *= np.sign(r.diagonal()) * (last_gain if last else math.sqrt(2))
        return np.vstack([q if inputs >= outputs else q.T, np.zeros(outputs)])

    return draw


def _parameters(matrices: Sequence[np.ndarray]) -> nn.ParameterList:
    return nn.ParameterList(torch.tensor(np.ascontiguousarray(own, np.float32)) for own in matrices)


class KnownOutputs:
    """A network's outputs that were found elsewhere, which its next call may use as its own."""

    _inputs: Tensor | None = None

    def offer(self, inputs: Tensor, outputs: Tensor) -> None:
        """Keep the outputs for these inputs. Call `clear` before the weights change."""
        self._inputs = inputs
        self._version = inputs._version  # It counts changes in place.
        self._outputs = outputs

    def take(self, inputs: Tensor) -> Tensor | None:
        """Return the outputs once, if they are those of these very inputs."""
        if inputs is not self._inputs or inputs._version != self._version:
            return None
        self.clear()
        return self._outputs if torch.is_grad_enabled() else None

    def clear(self) -> None:
        self._inputs = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy of the network knows nothing."""
        return KnownOutputs, ()


class Perceptron(nn.Module):
    """The network of `policies.mlp`. Each layer is one matrix, whose last row is the bias."""

    def __init__(self, widths: Sequence[int], activation: str, draw: Initialiser) -> None:
        super().__init__()
        self.widths = list(widths)
        self.activation = activation
        self.compiled = False  # whether both passes run as kernels, on the CPU
        self.known = KnownOutputs()
        shapes = enumerate(itertools.pairwise(widths), start=2)
        self.layers = _parameters([draw(*shape, end == len(widths)) for end, shape in shapes])

    def forward(self, *parts: Tensor) -> Tensor:
        """Return the outputs for inputs that are these parts side by side."""
        inputs = parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)
        if (outputs := self.known.take(inputs)) is not None:
            return outputs
        passes = compiled_pass if self.compiled else plain_pass
        return passes(inputs, list(self.layers.parameters(recurse=False)), self.activation)


class Elman(nn.Module):
    """The recurrent network of `policies.mlp`. Its rows are the steps of episodes, in turn."""

    def __init__(self, widths: Sequence[int], draw: Initialiser) -> None:
        super().__init__()
        self.hidden = list(widths[1:-1])
        hidden = [draw(x + h, h, False) / math.sqrt(2) for x, h in itertools.pairwise(widths[:-1])]
        self.layers = _parameters([*hidden, draw(widths[-2], widths[-1], True)])
        self._lengths: list[int] | None = None
        self._first_states: Sequence[Tensor] | None = None

    def read_pieces(self, lengths: list[int], first_states: Sequence[Tensor]) -> None:
        """Take the rows of later calls for pieces of these lengths, which begin in these states.

        There is a state for each hidden layer, with a row for each piece.
        """
        self._lengths = lengths
        self._first_states = first_states

    def forward(self, x: Tensor, lengths: list[int] | None = None) -> Tensor:
        """Return the outputs for whole episodes of these lengths.

        Without lengths the rows are the pieces of `read_pieces`, or else one episode.
        """
        first_states = None if lengths else self._first_states
        lengths = lengths or self._lengths or [len(x)]
        played = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(x.device)
        x = nn.utils.rnn.pad_sequence(list(x.split(lengths)))
        *hidden, last = self.layers
        for depth, layer in enumerate(hidden):
            width = layer.shape[1]
            forward, recurrent, bias = layer.split([x.shape[2], width, 1])
            states = [first_states[depth] if first_states else x.new_zeros(len(lengths), width)]
            for drive in x @ forward + bias:
                states.append(torch.addmm(drive, states[-1], recurrent).tanh())
            x = torch.stack(states[1:])
        return torch.addmm(last[-1], x.transpose(0, 1)[played], last[:-1])


class Encoded(nn.Module):
    """A perceptron behind convolutions. Further parts, such as actions, join after those."""

    def __init__(self, encoder: nn.Module, perceptron: Perceptron) -> None:
        super().__init__()
        self.encoder = encoder
        self.perceptron = perceptron

    def forward(self, inputs: Tensor, *parts: Tensor) -> Tensor:
        outputs: Tensor = self.perceptron(self.encoder(inputs), *parts)
        return outputs


class Free(nn.Module):
    """Learned numbers that depend on no input."""

    def __init__(self, values: Sequence[float]) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.tensor(values, dtype=torch.float32))
