"""Signals that come in pairs, as schedulers and Open MPI send them."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rlbench.errors import Interrupted
from rlbench.runs import checkpoint
from rlbench.system import signals
from tests.helpers import POINT, outcome, train

# The command line. SIGTERM comes in the third iteration, and SIGKILL in the save that it begins.
KILLED_WHILE_SAVING = """
import signal
import numpy as np
from rlbench.system import signals
from rlbench.cli.main import main
from rlbench.runs.folder import RunFolder

def append_then_stop(folder, row, append=RunFolder.append_row):
    append(folder, row)
    if row["iteration"] == 3:
        signal.raise_signal(signal.SIGTERM)

def save_or_die(file, save=np.savez, **arrays):
    save(file, **arrays)
    if signals.requested():
        file.truncate(file.tell() // 2)
        signal.raise_signal(signal.SIGKILL)

RunFolder.append_row, np.savez = append_then_stop, save_or_die
main()
"""


def test_a_kill_in_the_middle_of_the_last_save_leaves_a_whole_checkpoint():
    settings = [*POINT, "launcher=local", "run_dir=run", "checkpoint.every_seconds=0"]
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, *settings], check=False)
    assert killed.returncode == -signal.SIGKILL
    state = checkpoint.load(Path("run/checkpoint"), warn=pytest.fail)
    assert state["tally"]["iterations"] == 2
    assert outcome(train(*settings).dir) == outcome(train(*POINT).dir)


@pytest.mark.parametrize(
    ("second", "insists"), [("SIGINT", True), ("SIGUSR1", False), ("SIGUSR2", False)]
)
def test_a_schedulers_late_warning_does_not_cut_a_slow_save_short(second, insists, monkeypatch):
    with pytest.raises(KeyboardInterrupt) as stop, signals.deferred():
        signal.raise_signal(signal.SIGTERM)
        monkeypatch.setattr(signals, "INSIST_SECONDS", -1)
        signal.raise_signal(getattr(signal, second))
        signals.check()
    assert isinstance(stop.value, Interrupted) != insists
