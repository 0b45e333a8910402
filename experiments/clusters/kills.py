"""Kill a run 50 times at random moments, and compare it with one that was left alone.

It saves after every task, and every second kill waits until a checkpoint is being written.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from experiments import tables
from rlbench.runs import checkpoint
from rlbench.runs.folder import RunFolder

KILLS = 50
SETTINGS = ("algo=cma", "env=pendulum", "model.hidden=[48]", "budget.iterations=400")


def command(folder: Path, *more: str) -> list[str]:
    return [sys.executable, "-m", "rlbench", *SETTINGS, f"run_dir={folder}", *more]


def saved_iterations(folder: RunFolder) -> int:
    damage: list[str] = []
    state = checkpoint.load(folder.checkpoint_dir, damage.append)
    assert not damage, damage
    return state["tally"]["iterations"] if state else 0


def kill_once(folder: RunFolder, rng: random.Random, while_writing: bool) -> bool:
    """Returns whether the kill left a checkpoint half written."""
    newest = checkpoint.files(folder.checkpoint_dir)[-1:]
    launcher = f"launcher={rng.choice(['local', 'local', 'multiprocess'])}"
    arguments = command(folder.path, launcher, "checkpoint.every_seconds=0")
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, start_new_session=True)
    if while_writing or rng.random() < 0.8:  # the others strike as it starts or restores
        while checkpoint.files(folder.checkpoint_dir)[-1:] == newest:
            assert process.poll() is None, "the run ended early"
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.1))
    else:
        time.sleep(rng.uniform(0, 1.5))
    while while_writing and not list(folder.checkpoint_dir.glob(".*.partial")):
        assert process.poll() is None, "the run ended early"
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    return bool(list(folder.checkpoint_dir.glob(".*.partial")))


def main() -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        calm, killed = RunFolder(f"{scratch}/calm"), RunFolder(f"{scratch}/killed")
        subprocess.run(command(calm.path), check=True, stdout=subprocess.DEVNULL)
        mid_write = reached = 0
        for kill in range(KILLS):
            mid_write += kill_once(killed, rng, while_writing=kill % 2 == 1)
            before, reached = reached, saved_iterations(killed)
            assert reached >= before, "saved work was lost"
        subprocess.run(command(killed.path), check=True, stdout=subprocess.DEVNULL)
        metrics = [
            [{k: v for k, v in row.items() if not k.startswith("time/")} for row in run.metrics()]
            for run in (calm, killed)
        ]
        row = {
            "kills": KILLS,
            "during_a_write": mid_write,
            "same_policy": calm.policy_file.read_bytes() == killed.policy_file.read_bytes(),
            "same_metrics": metrics[0] == metrics[1],
        }
        tables.store("kills", row, "kills")


if __name__ == "__main__":
    main()
