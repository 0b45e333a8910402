"""Every algorithm gives the same bits on any launcher, and however it is stopped and continued."""

import itertools
import random
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

from rlbench import signals
from rlbench.errors import Interrupted
from rlbench.launchers.launcher import Launcher
from rlbench.runs.folder import RunFolder
from tests.helpers import command, outcome, train
from tests.tiny import CASES

BUDGET = "budget.iterations=6"
every_algorithm = pytest.mark.parametrize("name", CASES)
# Each way of running: the ranks for mpiexec, and the launcher's settings.
LAUNCHES = {
    "two workers": (None, ["launcher=multiprocess", "launcher.workers=2"]),
    "three workers": (None, ["launcher=multiprocess", "launcher.workers=3"]),
    "one rank": (1, ["launcher=mpi"]),
    "two ranks": (2, ["launcher=mpi"]),
    "four ranks": (4, ["launcher=mpi"]),
}
# The command line, killed when its metrics are one row ahead of its checkpoint.
DOOMED = """
import os, signal
from rlbench.cli.main import main
from rlbench.runs.folder import RunFolder

def append_then_die(folder, row, append=RunFolder.append_row):
    append(folder, row)
    if row["iteration"] == 4:
        os.kill(os.getpid(), signal.SIGKILL)

RunFolder.append_row = append_then_die
main()
"""


@pytest.fixture(scope="module")
def references():
    return {}


@pytest.fixture
def reference(name, references):
    if name not in references:
        references[name] = outcome(train(*CASES[name], BUDGET, "run_dir=reference").dir)
    return references[name]


def launches():
    """Every pair. Each process takes seconds to import torch, so `make test` leaves some out."""
    for name, launch in itertools.product(CASES, LAUNCHES):
        quick = name in ("cma", "ddpg") or launch in ("two workers", "two ranks")
        quick &= name not in ("world_model_openes", "dial_in_chunks")  # their tasks are others' too
        yield pytest.param(name, launch, marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize(("name", "launch"), list(launches()))
def test_launchers_agree(name, launch, reference):
    ranks, launcher = LAUNCHES[launch]
    if ranks:
        command(*CASES[name], BUDGET, *launcher, "run_dir=run", ranks=ranks)
    else:
        train(*CASES[name], BUDGET, *launcher, "run_dir=run")
    assert outcome("run") == reference


@every_algorithm
def test_a_killed_run_continues(name, reference):
    settings, folder = [*CASES[name], BUDGET, "run_dir=run"], RunFolder("run")
    arguments = [
        sys.executable,
        "-c",
        DOOMED,
        *settings,
        "launcher=local",
        "checkpoint.every_seconds=0",
    ]
    assert subprocess.run(arguments, check=False).returncode == -signal.SIGKILL
    assert folder.status(folder.record()) == "died"
    train(*settings)
    assert outcome("run") == reference


@every_algorithm
def test_a_run_can_stop_at_any_pause(name, reference, monkeypatch):
    """Pauses lie inside iterations too: between tasks, updates and stages of pretraining."""
    gaps, check = itertools.count(4), signals.check
    left = [next(gaps)]

    def check_or_stop():
        check()
        left[0] -= 1
        if left[0] < 0:
            left[0] = next(gaps)
            raise Interrupted(signal.SIGTERM)

    monkeypatch.setattr(signals, "check", check_or_stop)
    for stops in itertools.count():  # noqa: B007
        try:
            train(*CASES[name], BUDGET, "run_dir=run")
            break
        except Interrupted:
            assert RunFolder("run").record()["status"] == "interrupted"
    assert stops >= 3
    assert outcome("run") == reference


@every_algorithm
def test_a_larger_budget_goes_on_as_if_it_had_never_stopped(name, reference, cli):
    train(*CASES[name], "budget.iterations=3", "run_dir=run")  # it ends between validations
    cli("resume", "run", BUDGET)
    assert outcome("run") == reference


@every_algorithm
def test_only_the_seed_matters_and_global_generators_are_untouched(name, reference):
    def states():
        return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()  # noqa: NPY002

    random.random(), np.random.random(), torch.rand(1)  # noqa: NPY002
    before = states()
    other = outcome(train(*CASES[name], "budget.iterations=3", "seed=1").dir)
    assert states() == before
    assert other[0] != reference[0][:3]
    assert other[2] != reference[2]


@pytest.mark.parametrize("name", ["cma", "openes", "neat", "dial", "world_model", "pbt"])
def test_no_finished_task_is_done_again_after_a_stop(name, monkeypatch):
    done, accept = [], Launcher._accept

    def count_then_stop(launcher, task, *result):
        accept(launcher, task, *result)
        if launcher.remembered is not None:  # it trains, and is not a member's own launcher
            done.append(task.label)
            if stopping:
                raise Interrupted(signal.SIGTERM)

    monkeypatch.setattr(Launcher, "_accept", count_then_stop)
    settings, stopping = [*CASES[name], "budget.iterations=2"], False
    train(*settings)
    undisturbed, done[:], stopping = list(done), [], True
    for _ in undisturbed:
        with pytest.raises(Interrupted):
            train(*settings, "run_dir=run")
    assert done == undisturbed
