"""Write a run's policy as an ONNX graph, from raw observations to actions, for any batch size.

The graph is tried against the policy before it is written. The run folder is left as it is.
"""

import argparse
from pathlib import Path

from rlbench.errors import InputError, require
from rlbench.loggers.columns import print_table
from rlbench.policies import storage
from rlbench.runs import owner
from rlbench.runs.folder import run_around
from rlbench.system import atomic
from rlbench.usercode import lookup, references


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder, or a policy file")
    parser.add_argument("--onnx", type=Path, required=True, metavar="FILE", help="ending in .onnx")


def run(arguments: argparse.Namespace) -> int:
    for module in ("onnxscript", "onnxruntime"):
        require(module, "onnx", "rlbench export")
    policy = storage.read(arguments.run)
    path = arguments.onnx.expanduser().absolute()
    if path.suffix.lower() != ".onnx" or path.is_dir():  # so that none of a run's files is lost
        raise InputError(f"--onnx: {path} must be a file that ends in .onnx.")
    named = references.in_policies(policy.spec)
    launch_folder = owner.admit(run_around(arguments.run), named) if named else ""
    from rlbench.policies.export import graph, trial

    with lookup.inside(launch_folder):
        content = graph.to_onnx(policy)
        session = trial.check(content, policy)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write(path, content)
    except OSError as error:
        raise InputError(f"--onnx: cannot write {path} ({error.strerror}).") from None
    rows = [
        [role, value.name, value.type[7:-1], f"({', '.join(map(str, value.shape))})"]
        for role, values in (("input", session.get_inputs()), ("output", session.get_outputs()))
        for value in values
    ]
    print_table(["", "name", "type", "shape"], rows)
    print(f"Wrote {path}")
    return 0
