"""From a policy to an ONNX model, by way of torch's exporter."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx_ir
import onnx_ir.passes.common as passes
import torch
from torch import Tensor, nn

from rlbench.envs import spaces
from rlbench.errors import InputError
from rlbench.policies.export.network import NetworkActor
from rlbench.policies.export.spaces import find_mask, joined_mask
from rlbench.policies.export.world_model import WorldModelActor
from rlbench.policies.policy import PolicyData

OPSET = 18  # the oldest that torch's exporter writes itself
ACTORS: dict[str, type[NetworkActor | WorldModelActor]] = {  # by a policy's `kind`
    "network": NetworkActor,
    "world_model": WorldModelActor,
}


class Port(NamedTuple):
    """An input of the graph."""

    name: str
    shape: tuple[int, ...]  # after the batch axis
    dtype: type = np.float32

    def example(self) -> Tensor:
        """Return a batch to trace the graph with."""
        return torch.from_numpy(np.zeros((2, *self.shape), self.dtype))


class Graph(nn.Module):
    """A policy as a module from a list of inputs to the action, and any next state.

    The inputs are the arrays of an observation, and then any of `action_mask`, `noise` and `state`.
    """

    def __init__(self, data: PolicyData) -> None:
        super().__init__()
        self.actor: NetworkActor | WorldModelActor = ACTORS[data.spec["kind"]](data)
        space = spaces.from_json(data.spec["observation_space"])
        choices = spaces.choices(spaces.from_json(data.spec["action_space"]))
        self.mask_parts = find_mask(space, choices)

        self.further: list[Port] = []
        self.output_names = ["action"]
        if data.needs_masks and choices and not self.mask_parts:
            self.further.append(Port("action_mask", (choices,)))
        if data.samples:
            self.further.append(Port("noise", (self.actor.to_actions.size,)))
        if self.actor.state_size:
            self.further.append(Port("state", (self.actor.state_size,)))
            self.output_names.append("next_state")

        taken = self.output_names + [port.name for port in self.further]
        self.observed = [
            Port(_name(path, taken), leaf.shape or (), dtype)
            for (path, leaf), dtype in zip(
                spaces.leaves(space), self.actor.input_types, strict=True
            )
        ]

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        count = len(self.observed)
        further = {port.name: own for port, own in zip(self.further, inputs[count:], strict=True)}
        if self.mask_parts:
            further["action_mask"] = joined_mask([inputs[index] for index in self.mask_parts])
        action, state = self.actor(inputs[:count], **further)
        return (action,) if state is None else (action, state)


def to_onnx(data: PolicyData) -> bytes:
    """Return the content of a policy's ONNX file."""
    if (kind := data.spec.get("kind")) == "scripted":
        raise InputError("This policy is Python code (algo=scripted), which has no ONNX graph.")
    if kind not in ACTORS:
        data.build()  # which explains a kind that is unknown
        raise InputError(
            f"This is the policy of a {kind}, and only those of single agents can be exported. In "
            "Python, rlbench.load_policy plays it."
        )
    graph = Graph(data).eval()
    ports = graph.observed + graph.further
    names = [port.name for port in ports]
    if len(set(names)) < len(names):
        raise InputError(f"Two of the graph's inputs would have one name: {', '.join(names)}.")
    with _quiet():
        model = _trace(graph, [port.example() for port in ports])
    values = (*model.graph.inputs, *model.graph.outputs)
    for value, name in zip(values, names + graph.output_names, strict=True):
        value.name = name
        value.shape = onnx_ir.Shape(["batch", *value.shape[1:]])
    passes.NameFixPass()(model)  # a Dict's key may be the name of something inside
    passes.ClearMetadataAndDocStringPass()(model)  # which hold paths of this machine
    content: bytes = onnx_ir.to_proto(model).SerializeToString()
    return content


def _name(path: spaces.Path, taken: list[str]) -> str:
    """Return an input's name. A Dict's keys stand alone, unless the graph needs that name."""
    name = ".".join(map(str, path))
    alone = name and isinstance(path[0], str) and name not in taken
    return name if alone else f"observation.{name}".rstrip(".")


def _trace(graph: Graph, example: list[Tensor]) -> Any:
    free = ([{0: torch.export.Dim.DYNAMIC} for _ in example],)
    try:
        try:
            program = torch.export.export(graph, (example,), dynamic_shapes=free, strict=False)
        except Exception:  # the strict way is slower, but a module may take `len` of its batch
            program = torch.export.export(graph, (example,), dynamic_shapes=free, strict=True)
        exported: Any = torch.onnx.export(program, dynamo=True, opset_version=OPSET, verbose=False)
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(
            f"torch cannot turn this policy's module into a graph: {cause:.300}\nA module must "
            "take a batch of any size, use only operations that ONNX has, and not branch on values."
        ) from None
    return exported.model


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Silence the exporter's reports on its own workings, which a user can do nothing about."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
