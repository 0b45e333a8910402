"""What earlier releases stored must open and continue.

tests/fixtures/format-N holds a finished and an interrupted run of each family. Never change or
remove one. Add the missing ones with `python -m tests.runs.test_formats`.
"""

import contextlib
import itertools
import json
import pickletools
import shutil
import signal
import tempfile
from pathlib import Path
from unittest import mock

import pytest

import rlbench
from rlbench.config import schema
from rlbench.errors import Interrupted
from rlbench.runs import checkpoint
from rlbench.runs.folder import FORMAT, RunFolder, find_runs
from tests.helpers import ROOT, train
from tests.tiny import CASES, OTHERS

FIXTURES = ROOT / "tests" / "fixtures"
FAMILIES = ("cma", "openes", "neat", "world_model", "d4pg", "dial", "pbt", "es", *OTHERS)
FAMILIES += ("ars", "pgpe", "ga", "random", "mapelites", "dream")
FAMILIES += ("ppo", "ddpg", "sac", "td3", "dqn", "commppo")
# On built-in descriptors, so that pyribs' pickles must open without trust.
ELITES = [*CASES["mapelites"], "env=lander_discrete", "env.descriptors=null", "algo.cells=[8,8]"]
STORED = [str(run.path.relative_to(FIXTURES)) for run in find_runs(FIXTURES)]


def test_every_family_is_stored():
    wanted = {
        f"format-{FORMAT}/{name}-{state}"
        for name in FAMILIES
        for state in ("finished", "interrupted")
    }
    assert wanted <= set(STORED)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_run_opens_and_continues(name, cli):
    folder = RunFolder(shutil.copytree(FIXTURES / name, "run"))
    record, rows = folder.record(), folder.metrics()
    assert schema.to_settings(folder.config()).hash() == record["hash"]
    assert len(rlbench.load_runs("run")) == 1
    rlbench.load_policy("run").reset()
    if record["status"] == "finished" and record["result"]["seeds"] == "test":
        scored = json.loads(cli("eval", "run", "--json", "launcher=local"))
        assert scored["return_mean"] == pytest.approx(record["result"]["return_mean"], abs=1)
    names_code = Path(name).name.startswith(("es-", "custom-"))  # and was made somewhere else
    if names_code:
        assert "--trust" in cli("resume", "run", "budget.iterations=5", status=2)
    cli("resume", "run", "budget.iterations=5", *["--trust"] * names_code)
    assert folder.metrics()[: len(rows)] == rows
    assert (len(folder.metrics()), folder.record()["status"]) == (5, "finished")


@pytest.mark.parametrize("name", ["cma", "neat"])
def test_checkpoints_pickle_no_class_of_ours(name):
    state = checkpoint.load(train(*CASES[name], "budget.iterations=2").dir / "checkpoint", print)[
        "algorithm"
    ]
    pickled = (state.get("strategy") or state["genomes"])["pickle"]
    assert not any("rlbench" in str(argument) for _, argument, _ in pickletools.genops(pickled))


def store(name, state):
    append = RunFolder.append_row

    def append_then_stop(folder, row):
        append(folder, row)
        if row["iteration"] == 3:
            signal.raise_signal(signal.SIGTERM)

    budget = f"budget.iterations={2 if state == 'finished' else 4}"
    with (
        mock.patch.object(RunFolder, "append_row", append_then_stop),
        contextlib.suppress(Interrupted),
    ):
        train(*(CASES | OTHERS | {"mapelites": ELITES})[name], budget, f"run_dir={name}-{state}")
    folder = RunFolder(f"{name}-{state}")
    folder.write_record(folder.record() | {"launch_folder": "/no/such/project"})
    skipped = shutil.ignore_patterns("*.png", "*.gif", ".lock")
    shutil.copytree(folder.path, FIXTURES / f"format-{FORMAT}" / folder.path.name, ignore=skipped)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copy(ROOT / "tests" / "mine.py", scratch)
        Path("conf/algo").mkdir(parents=True)
        Path("conf/algo/climber.yaml").write_text("_target_: mine.Climber")
        for family, state in itertools.product(FAMILIES, ("finished", "interrupted")):
            if f"format-{FORMAT}/{family}-{state}" not in STORED:
                store(family, state)
