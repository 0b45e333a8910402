import ast
import os
import subprocess
import sys
import zipfile

import pytest

import rlbench
from rlbench import machine
from tests.helpers import ROOT

LAYERS = [
    "kernels",
    "envs",
    "policies",
    "launchers",
    "rollout",
    "algos",
    "runs",
    "analysis",
    "config",
]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_from_those_below_it(layer):
    for path in (ROOT / "rlbench" / layer).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        modules += [
            alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
        ]
        assert not {m.split(".")[1] for m in modules if m.startswith("rlbench.")} & set(
            LAYERS[LAYERS.index(layer) + 1 :]
        ), path
        assert layer == "config" or not any(
            m.startswith(("hydra", "omegaconf")) for m in modules
        ), path


def test_the_public_names():
    assert dir(rlbench) == [
        "Algorithm",
        "CMAES",
        "OpenES",
        "Strategy",
        "load_policy",
        "load_runs",
        "train",
    ]
    assert all(getattr(rlbench, name) for name in dir(rlbench))


def test_a_plain_run_loads_no_heavy_library_that_it_does_not_need():
    code = (
        "import sys, rlbench;"
        "rlbench.train('algo=openes', 'env=cartpole', 'budget.iterations=1', 'launcher=local');"
        "assert not {'torch', 'wandb', 'cma', 'mpi4py', 'pandas', 'neat'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_wheel_runs_from_any_folder(project):
    from hatchling.builders.wheel import WheelBuilder

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(project), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
        assert "rlbench/analysis/report.html" in archive.namelist()
    code = "from rlbench.config.compose import *; compose(['env=xor']); print(files.BUILT_IN)"
    installed = os.environ | {"PYTHONPATH": str(project / "site")}
    done = subprocess.run(
        [sys.executable, "-c", code], env=installed, capture_output=True, text=True
    )
    assert done.stdout.strip() == str(project / "site/rlbench/conf"), done.stderr


def test_torch_gets_one_thread_even_if_a_run_is_the_first_to_import_it():
    program = """
import os
from rlbench import machine
with machine.one_thread():
    import torch
    print(torch.get_num_threads())
print(os.environ["OMP_NUM_THREADS"], "MKL_NUM_THREADS" in os.environ)
"""
    env = {k: v for k, v in os.environ.items() if k not in machine.ONE_THREAD}
    env["OMP_NUM_THREADS"] = "2"
    output = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert output.split() == ["1", "2", "False"]
