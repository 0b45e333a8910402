import ast
import dataclasses
import graphlib
import os
import subprocess
import sys
import zipfile

import pytest

import rlbench
from rlbench import registry
from rlbench.system import machine
from tests.helpers import ROOT, built_wheel

# Lowest first. The modules at the top of the package lie below them all.
LAYERS = ["usercode", "system"]
LAYERS += ["kernels", "envs", "policies", "launchers", "rollout", "algos", "media", "loggers"]
LAYERS += ["runs", "analysis", "config", "studies", "cli"]
ENTRY_POINTS = ("rlbench", "rlbench.api", "rlbench.__main__")
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text()
    )
    for path in (ROOT / "rlbench").rglob("*.py")
}


def imports(tree):
    """Of every kind: those under TYPE_CHECKING and inside functions too."""
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {member if member in TREES else node.module for member in members}
    return found


def check_for_circles(trees):
    graph = {name: imports(tree) & trees.keys() for name, tree in trees.items()}
    graphlib.TopologicalSorter(graph).prepare()


def test_no_modules_import_each_other_in_a_circle():
    check_for_circles(TREES)


@pytest.mark.parametrize("where", ["if TYPE_CHECKING:", "def late():"])
def test_a_hidden_circle_is_found(where):
    source = f"{where}\n    from rlbench.runs import loop"
    with pytest.raises(graphlib.CycleError):
        check_for_circles(TREES | {"rlbench.errors": ast.parse(source)})


def test_a_package_imports_only_from_those_below_it():
    def height(module):
        package = module.split(".")[1]
        return LAYERS.index(package) if (ROOT / "rlbench" / package).is_dir() else -1

    for name in TREES.keys() - ENTRY_POINTS:
        used = imports(TREES[name])
        assert all(height(module) <= height(name) for module in used & TREES.keys()), name
        hydras = [module for module in used if module.startswith(("hydra", "omegaconf"))]
        assert not hydras or name.startswith("rlbench.config"), name
        assert not any("._" in module for module in hydras), name


def test_few_modules_lie_outside_the_packages():
    assert len(list((ROOT / "rlbench").glob("[a-z]*.py"))) <= 6


def test_every_class_says_what_it_is():
    nodes = [(name, node) for name, tree in TREES.items() for node in ast.walk(tree)]
    classes = [(name, node) for name, node in nodes if isinstance(node, ast.ClassDef)]
    assert [f"{name}.{node.name}" for name, node in classes if not ast.get_docstring(node)] == []


def test_every_path_in_the_registry_leads_somewhere():
    for group, entries in registry.GROUPS.items():
        for name, entry in entries.items():
            assert dataclasses.is_dataclass(registry.load(entry.settings))
            assert not entry.implementation or callable(registry.implementation(group, name))


def test_the_public_names():
    assert dir(rlbench) == [
        "Algorithm",
        "CMAES",
        "DDPG",
        "DQN",
        "OpenES",
        "PPO",
        "SAC",
        "Simulator",
        "Strategy",
        "TD3",
        "evaluate",
        "load_curves",
        "load_policy",
        "load_runs",
        "report",
        "resume",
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
    with zipfile.ZipFile(built_wheel(project)) as archive:
        archive.extractall("site")
        assert "rlbench/analysis/report.html" in archive.namelist()
    code = "from rlbench.config import compose, files; compose.compose(['env=xor'])"
    code += "; print(files.BUILT_IN)"
    installed = os.environ | {"PYTHONPATH": str(project / "site")}
    done = subprocess.run(
        [sys.executable, "-c", code], env=installed, capture_output=True, text=True
    )
    assert done.stdout.strip() == str(project / "site/rlbench/conf"), done.stderr


def test_torch_gets_one_thread_even_if_a_run_is_the_first_to_import_it():
    program = """
import dataclasses
import graphlib
import os
from rlbench.system import machine
with machine.one_thread():
    import torch
    print(torch.get_num_threads())
print(os.environ["OMP_NUM_THREADS"], "MKL_NUM_THREADS" in os.environ)
"""
    env = {k: v for k, v in os.environ.items() if k not in machine.ONE_THREAD}
    env["OMP_NUM_THREADS"] = "2"
    output = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert output.split() == ["1", "2", "False"]
