"""From a policy to an ONNX model, by way of torch's exporter."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import onnx_ir
import onnx_ir.passes.common as passes
import torch
from torch import Tensor, nn

from rlbench.envs import spaces
from rlbench.errors import InputError
from rlbench.policies.export.network import NetworkActor
from rlbench.policies.export.spaces import Path, leaves
from rlbench.policies.export.world_model import WorldModelActor
from rlbench.policies.policy import PolicyData

OPSET = 18  # the oldest that torch's exporter writes itself
ACTORS = {"network": NetworkActor, "world_model": WorldModelActor}  # by a policy's `kind`


class Graph(nn.Module):
    """An actor with the graph's flat inputs and outputs."""

    def __init__(self, actor: Any) -> None:
        super().__init__()
        self.actor = actor

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        if self.actor.state_size:
            return tuple(self.actor(inputs[:-1], inputs[-1]))
        return (self.actor(inputs, None)[0],)


def to_onnx(data: PolicyData) -> bytes:
    if (kind := data.spec.get("kind")) not in ACTORS:
        data.build()  # which explains a kind that is unknown
        raise InputError(
            f"This is the policy of a {kind}, and only those of single agents can be exported. In "
            "Python, rlbench.load_policy plays it."
        )
    actor = ACTORS[kind](data)
    parts = list(leaves(spaces.from_json(data.spec["observation_space"])))
    memory = ["state"] if actor.state_size else []
    outputs = ["action", *(f"next_{name}" for name in memory)]
    inputs = [_name(path, taken=outputs + memory) for path, _ in parts] + memory
    if len(set(inputs)) < len(inputs):
        raise InputError(f"Two of the graph's inputs would have one name: {', '.join(inputs)}.")
    shapes = [space.shape for _, space in parts] + [(actor.state_size,) for _ in memory]
    with _quiet():
        model = _trace(Graph(actor).eval(), [torch.zeros(2, *shape) for shape in shapes])
    for value, name in zip(
        (*model.graph.inputs, *model.graph.outputs), inputs + outputs, strict=True
    ):
        value.name, value.shape = name, onnx_ir.Shape(["batch", *value.shape[1:]])
    passes.NameFixPass()(model)  # a Dict's key may be the name of something inside
    passes.ClearMetadataAndDocStringPass()(model)  # which hold paths of this machine
    content: bytes = onnx_ir.to_proto(model).SerializeToString()
    return content


def _name(path: Path, taken: list[str]) -> str:
    """A Dict's keys stand alone, unless the graph needs that name for itself."""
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
    """The exporter reports on its own workings, which a user can do nothing about."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
