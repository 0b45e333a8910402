"""The notebooks, and what a notebook's user does, in a real kernel."""

import itertools

import nbclient
import nbformat
import pytest
from nbformat.v4 import new_code_cell

import rlbench
from tests.helpers import ROOT, outcome

FIRST, *OTHERS = sorted((ROOT / "notebooks").glob("*.ipynb"))
SHORTER = {"500_000": "10_000", "range(3)": "range(2)", '{"target": 1}': '{"iterations": 3}'}
# The kernel's interrupt is this signal, to its whole process group.
INTERRUPTED = """
import os, signal
def press_stop(row):
    if row["iteration"] == 2:
        os.killpg(os.getpid(), signal.SIGINT)
short = settings | {"env": Docking, "budget": {"iterations": 4}, "eval": {"episodes": 4}}
rlbench.train(**short, run_dir="split", callback=press_stop)
"""
CONTINUED = """
assert list(rlbench.load_runs("split").status) == ["interrupted"]
rlbench.train(**short, run_dir="split")
rlbench.train(**short | {"launcher": "local"}, run_dir="whole")
"""


def execute(notebook, folder):
    resources = {"metadata": {"path": folder}}
    nbclient.NotebookClient(notebook, timeout=600, resources=resources).execute()


def outputs(cell, kind):
    return [output for output in cell.outputs if output.output_type == kind]


@pytest.mark.parametrize("length", ["brief", pytest.param("whole", marks=pytest.mark.slow)])
@pytest.mark.parametrize("path", OTHERS, ids=lambda path: path.stem)
def test_notebooks_run(path, length, project):
    notebook = nbformat.read(path, as_version=4)
    if length == "brief":
        for cell, (long, short) in itertools.product(notebook.cells, SHORTER.items()):
            cell.source = cell.source.replace(long, short)
    execute(notebook, project)
    assert set(rlbench.load_runs().status) == {"finished"}


def test_a_class_in_a_cell_trains_on_two_workers_is_edited_and_trains_again(project):
    notebook = nbformat.read(FIRST, as_version=4)
    definition, training = [cell for cell in notebook.cells if cell.cell_type == "code"][:2]
    edited = definition.source.replace("return -abs(", "return 1 - abs(")
    interrupted = new_code_cell(INTERRUPTED, metadata={"tags": ["raises-exception"]})
    notebook.cells += map(new_code_cell, (edited, training.source))
    notebook.cells += [interrupted, new_code_cell(CONTINUED)]
    execute(notebook, project)

    runs = rlbench.load_runs().sort_values("return_mean")
    assert list(runs.status) == ["finished"] * 3
    thrifty, plain, paid = runs.return_mean
    assert thrifty < plain < 0 < paid

    assert "2 multiprocess worker(s)" in outputs(training, "stream")[0].text
    assert "iteration" not in "".join(output.text for output in outputs(training, "stream"))
    [progress], [shown] = outputs(training, "display_data"), outputs(training, "execute_result")
    assert progress.data["text/plain"].startswith("iteration 10 ")
    assert "image/png" in shown.data
    assert "<img" in shown.data["text/html"]

    assert "The run is saved" in "".join(outputs(interrupted, "error")[0].traceback)
    assert outcome("split") == outcome("whole")
