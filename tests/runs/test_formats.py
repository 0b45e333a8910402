"""What earlier releases stored must open and continue.

tests/fixtures/format-N holds runs of each family that a release wrote, and in `actions.json` what
their policies did there. Never change or remove one. A release adds those of its own format with
`python -m tests.runs.test_formats`.
"""

import contextlib
import itertools
import json
import shutil
import signal
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import rlbench
from rlbench import registry
from rlbench.errors import Interrupted
from rlbench.runs import checkpoint, owner
from rlbench.runs.folder import FORMAT, RunFolder, find_runs
from rlbench.runs.saving import Saver
from rlbench.usercode import references
from tests.helpers import ROOT, train
from tests.runs.acting import actions_of
from tests.tiny import CASES, OTHERS

FIXTURES = ROOT / "tests" / "fixtures"
FAMILIES = ("cma", "openes", "neat", "world_model", "d4pg", "dial", "pbt", "es", *OTHERS)
FAMILIES += ("ars", "pgpe", "ga", "random", "mapelites", "dream")
FAMILIES += ("ppo", "ddpg", "sac", "td3", "dqn", "commppo")
# On built-in descriptors, so that it must open without trust.
ELITES = [*CASES["mapelites"], "env=lander_discrete", "env.descriptors=null", "algo.cells=[8,8]"]
STORED = [str(run.path.relative_to(FIXTURES)) for run in find_runs(FIXTURES)]


RELEASED = ["format-1"]
NEWER = {"format-1": {"scripted", "xqc"}}  # the families that a release did not have
# The parts of a state that hold weights, optimiser state or replay.
LEARNED = {"vector", "memory", "targets", "online", "optimiser", "adam", "mean", "actions"}


@pytest.mark.parametrize("release", RELEASED)
def test_every_family_is_stored(release):
    families = {
        RunFolder(run).config()["algo"]["family"] for run in (FIXTURES / release).glob("*/")
    }
    assert families == set(registry.ALGOS) - NEWER[release]


@pytest.mark.parametrize("name", STORED)
def test_a_stored_policy_acts_as_it_did(name):
    recorded = json.loads((FIXTURES / name).with_name("actions.json").read_text())
    assert actions_of(FIXTURES / name) == pytest.approx(recorded[Path(name).name], abs=1e-4)


def learned_numbers(state, inside=False):
    if isinstance(state, np.ndarray):
        return set(state.astype(np.float32).flat) if inside else set()
    parts = state.items() if isinstance(state, dict) else []
    parts = enumerate(state) if isinstance(state, list | tuple) else parts
    return set().union(*(learned_numbers(part, inside or key in LEARNED) for key, part in parts))


def stored_runs():
    """Most families are stored twice. `make test` continues both for a few, and else one."""
    for name in STORED:
        family, _, state = Path(name).name.rpartition("-")
        both = family in ("cma", "neat", "mapelites", "world_model", "ddpg", "ppo", "dial", "pbt")
        has_twin = state == "finished" and name.replace(state, "interrupted") in STORED
        yield pytest.param(name, marks=pytest.mark.slow if has_twin and not both else ())


@pytest.mark.parametrize("name", list(stored_runs()))
def test_a_stored_run_opens_and_continues(name, cli, monkeypatch):
    folder = RunFolder(shutil.copytree(FIXTURES / name, "run"))
    record, rows = folder.record(), folder.metrics()
    trust = ["--trust"] * bool(references.in_config(folder.config()))  # It was made elsewhere.
    assert len(rlbench.load_runs("run")) == 1

    if record["status"] == "finished":
        assert "already finished" in cli("resume", "run", *trust)
    if record["status"] == "finished" and record["result"]["seeds"] == "test":
        scored = json.loads(cli("eval", "run", "--json", "launcher=local"))
        assert scored["return_mean"] == pytest.approx(record["result"]["return_mean"], abs=1)
    if trust:
        assert "--trust" in cli("resume", "run", "budget.iterations=5", status=2)

    stored = learned_numbers(checkpoint.load(folder.checkpoint_dir, pytest.fail)["algorithm"])
    restore, restored = Saver.restore, []

    def restore_and_look(saver):
        restore(saver)
        restored.append(learned_numbers(saver.algorithm.state(), inside=True))

    monkeypatch.setattr(Saver, "restore", restore_and_look)
    cli("resume", "run", "budget.iterations=5", *trust)
    assert stored <= restored[0]
    assert folder.metrics()[: len(rows)] == rows
    assert (len(folder.metrics()), folder.record()["status"]) == (5, "finished")
    assert (folder.record()["format"], folder.config()) == (FORMAT, folder.stored_config())


def last_state(folder):
    return checkpoint.load(folder.checkpoint_dir, pytest.fail)["algorithm"]


def test_a_stored_learner_keeps_its_frozen_layer_and_gains_a_replay_of_float64():
    folder = RunFolder(shutil.copytree(FIXTURES / "format-1/sac_frozen_float64-interrupted", "run"))
    before = last_state(folder)["trainer"]["learner"]["vector"]
    rlbench.resume("run", budget={"iterations": 5}, trust=True)

    trainer = last_state(folder)["trainer"]
    changed = trainer["learner"]["vector"] != before
    assert changed[:16].tolist() == [True] * 4 + [False] * 6 + [True] * 6  # The actor's layers.
    inputs = trainer["replay"]["arrays"]["inputs"]
    assert (inputs != inputs.astype(np.float32)).any()


def test_a_stored_run_stays_ones_own_when_its_environment_is_built_in_by_another_name():
    folder = RunFolder(shutil.copytree(FIXTURES / "format-1/es-finished", "run"))
    config, record = folder.stored_config(), folder.record()
    config["env"]["id"] = None
    signed = owner.signature(record["launch_folder"], config)  # Built-in code was not signed.
    config["env"]["entry_point"] = "rlbench.envs.doom:take_cover"
    folder.write_config(config)
    folder.write_record(record | {"owner": signed})
    assert owner.is_own(folder)

    config["algo"]["strategy"]["_target_"] = "theirs.Elite"
    folder.write_config(config)
    assert not owner.is_own(folder)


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
        runs = find_runs(FIXTURES / f"format-{FORMAT}")
        actions = {run.path.name: actions_of(run.path) for run in runs}
        (FIXTURES / f"format-{FORMAT}/actions.json").write_text(json.dumps(actions))
