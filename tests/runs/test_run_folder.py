import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rlbench
from rlbench import seeding
from rlbench.errors import InputError, RunError
from rlbench.policies import storage
from rlbench.runs import checkpoint, lock
from rlbench.runs.folder import FORMAT, RunFolder, find_runs
from tests.helpers import POINT, command, outcome, train


def test_what_a_run_leaves(project):
    run = rlbench.train(*POINT, "launcher=local", "seed=3", "checkpoint.snapshots=true")
    record = json.loads((run.dir / "run.json").read_text())
    assert run.dir == project / "outputs/Point-v0/cma" / f"{record['hash']}-seed3"
    assert {path.name for path in run.dir.iterdir()} >= {
        "config.yaml",
        "policy.safetensors",
        "checkpoint",
        "curve.png",
    }
    assert (record["format"], record["status"], record["iterations"]) == (FORMAT, "finished", 4)
    assert record["steps"] == run.metrics[-1]["steps"] == 4 * 6 * 2 * 3
    assert record["result"] == run.result
    assert (run.result["episodes"], run.result["backend"]) == (4, "gymnasium")
    assert ["eval/return_mean" in row for row in run.metrics] == [False, True, False, True]

    best = max(run.metrics[1::2], key=lambda row: row["eval/return_mean"])["iteration"]
    snapshots = sorted((run.dir / "snapshots").iterdir())
    assert len(snapshots) == 2
    assert snapshots[best // 2 - 1].read_bytes() == (run.dir / storage.FILE_NAME).read_bytes()


@pytest.mark.parametrize(
    ("budget", "iterations"),
    [("steps=37", 2), ("steps=36", 1), ("seconds=1e-6", 1), ("target=-1e9", 2), ("target=1e9", 4)],
)
def test_the_first_limit_ends_training(budget, iterations):
    run = train(*POINT, f"budget.{budget}")
    assert len(run.metrics) == iterations
    assert "eval/return_mean" in run.metrics[-1]


def test_the_same_command_reports_a_finished_run_untouched(cli):
    run = train(*POINT)
    stamps = {path: path.stat().st_mtime_ns for path in run.dir.rglob("*")}
    assert "already finished" in cli(*POINT, "launcher.workers=2", "checkpoint.every_seconds=5")
    assert {path: path.stat().st_mtime_ns for path in run.dir.rglob("*")} == stamps


def test_a_second_writer_is_refused():
    run = train(*POINT)
    with lock.holding(run.dir):
        assert "another process is writing" in command(*POINT, "fresh=true", status=2)
    assert RunFolder(run.dir).exists()


@pytest.mark.parametrize("edited", ["mine.py", "helper.py", "map.txt"])
def test_edited_code_is_never_passed_off(edited, project, cli):
    (project / "helper.py").write_text("")
    (project / "map.txt").write_text("")
    (project / "mine.py").write_text(
        (project / "mine.py").read_text() + "\nif False:\n    import helper\n"
    )
    settings = [*POINT, "launcher=local", "env.kwargs.fault=map.txt"]
    old = RunFolder(train(*settings).dir).record()["id"]
    (project / edited).write_text((project / edited).read_text() + "# edited\n")

    refusal = cli(*settings, status=2)
    assert all(
        part in refusal
        for part in (edited.removesuffix(".py"), "fresh=true", "accept_changes=true")
    )
    assert "by older code" in cli(*settings, "accept_changes=true")
    cli(*settings, "fresh=true")
    [current], [kept] = find_runs(project / "outputs"), project.glob("outputs/*/*/.replaced/*")
    assert current.record()["id"] != old == RunFolder(kept).record()["id"]


def test_a_requeued_slurm_job_ignores_fresh(monkeypatch):
    first = RunFolder(train(*POINT).dir).record()["id"]
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    assert RunFolder(train(*POINT, "fresh=true").dir).record()["id"] == first


def test_run_dir_never_takes_over_other_files_or_another_run(project):
    with pytest.raises(InputError, match="holds files"):
        train(*POINT, "run_dir=.")
    train(*POINT, "run_dir=my run é")
    with pytest.raises(InputError, match=r"algo\.sigma: .* other settings"):
        train(*POINT, "run_dir=my run é", "algo.sigma=1")


def test_resume_extends_in_place_renames_and_records_edits(
    project, cli, monkeypatch, tmp_path_factory
):
    short = train(*POINT)
    (project / "mine.py").write_text((project / "mine.py").read_text() + "# edited\n")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    del sys.modules["mine"]
    cli("resume", short.dir, "budget.iterations=7")
    monkeypatch.chdir(project)
    assert not short.dir.exists()
    assert "already finished" in cli(*POINT, "budget.iterations=7")
    [folder] = find_runs(project / "outputs")
    assert folder.record()["code_changes"] == [{"iteration": 4, "changed": ["module mine"]}]


def test_a_moved_run_resumes_on_another_launcher(cli):
    shutil.move(train(*POINT).dir, "moved")
    cli("resume", "moved", "budget.steps=216", "launcher=multiprocess")
    assert outcome("moved") == outcome(train(*POINT, "budget.iterations=6").dir)


@pytest.mark.parametrize(
    "change",
    [
        "algo.sigma=1",
        "seed=1",
        "env.kwargs.steps=2",
        "algo=neat",
        "budget.iterations=2",
        "eval.every=1",
    ],
)
def test_resume_refuses_what_would_alter_the_result(change, cli):
    run = train(*POINT)
    before = outcome(run.dir)
    assert cli("resume", run.dir, change, status=2).startswith(
        f"error: {change.partition('=')[0]}:"
    )
    assert outcome(run.dir) == before


def test_a_run_without_its_checkpoint_cannot_be_extended(cli):
    run = train(*POINT, "checkpoint.keep_finished=false")
    assert not (run.dir / "checkpoint").exists()
    assert "kept no checkpoint" in cli("resume", run.dir, "budget.iterations=9", status=2)


def damage(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_a_damaged_checkpoint_falls_back_to_the_one_before(cli):
    run = train(*POINT, "checkpoint.every_seconds=0", "run_dir=run")
    damage(checkpoint.files(run.dir / "checkpoint")[-1])
    assert "was damaged" in cli("resume", "run", "budget.iterations=6")
    assert outcome("run") == outcome(train(*POINT, "budget.iterations=6").dir)

    before = outcome("run")
    for path in checkpoint.files(run.dir / "checkpoint"):
        path.write_bytes(path.read_bytes()[:100])
    assert "every checkpoint is damaged" in cli("resume", "run", "budget.iterations=8", status=1)
    assert outcome("run") == before


def test_a_full_disk_keeps_the_last_checkpoint(cli):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    train(*POINT, "run_dir=run")
    saved = {path: path.read_bytes() for path in Path("run/checkpoint").iterdir()}
    output = command("resume", "run", "budget.iterations=6", status=1, preexec_fn=fill_disk)
    assert "cannot write" in output
    assert "Traceback" not in output
    assert {path: path.read_bytes() for path in Path("run/checkpoint").iterdir()} == saved
    cli("resume", "run")
    assert outcome("run") == outcome(train(*POINT, "budget.iterations=6").dir)


leaves = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
)
trees = st.recursive(
    leaves,
    lambda t: st.lists(t) | st.tuples(t, t) | st.dictionaries(st.integers() | st.text(), t),
    max_leaves=12,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(trees)
def test_any_plain_tree_survives_a_checkpoint(tree):
    checkpoint.save(Path("saved"), tree)
    assert checkpoint.load(Path("saved"), print) == tree
    assert len(checkpoint.files(Path("saved"))) <= 2


def test_arrays_tensors_and_generators_survive_and_objects_are_refused():
    rng = np.random.default_rng(1)
    checkpoint.save(Path("saved"), [np.eye(2, dtype="f4"), np.float32(0.1), torch.arange(3), rng])
    array, scalar, tensor, copy = checkpoint.load(Path("saved"), print)
    assert (array.dtype, scalar, tensor.tolist(), copy.random()) == (
        "f4",
        np.float32(0.1),
        [0, 1, 2],
        rng.random(),
    )
    with pytest.raises(InputError, match="a RunError cannot be saved"):
        checkpoint.save(Path("saved"), {"a": RunError()})


def test_a_newer_run_format_is_refused(cli):
    folder = RunFolder(train(*POINT).dir)
    folder.write_record(folder.record() | {"format": FORMAT + 1})
    for name in ("eval", "resume"):
        assert "Upgrade rlbench" in cli(name, folder.path, status=2)


def test_kernels_cache_elsewhere_when_the_usual_folder_cannot_be_written(project):
    (project / "scratch").mkdir()
    code = "from rlbench.kernels.dense import *; Dense(np.ones((1, 2, 1)))"
    code += "(np.ones((1, 1), 'f4'), np.zeros(1, int))"
    unwritable = {
        "XDG_CACHE_HOME": str(project / "mine.py"),
        "NUMBA_CACHE_DIR": "",
        "TMPDIR": str(project / "scratch"),
    }
    subprocess.run([sys.executable, "-c", code], env=os.environ | unwritable, check=True)
    assert list((project / "scratch").rglob("*.nbc"))


def test_the_untrained_policy_is_validated_outside_the_rows(cli):
    run = train(*POINT, "env.kwargs.steps=1")
    # A linear model starts at zero, so its return is minus the square of the number shown.
    seeds = seeding.validation_seeds(0, 4)
    shown = np.array([2 * np.random.default_rng(seed).random() - 1 for seed in seeds])
    initial = RunFolder(run.dir).record()["initial_validation"]
    assert initial["return_mean"] == pytest.approx(-(shown**2).mean())
    assert [row["iteration"] for row in run.metrics] == [1, 2, 3, 4]
    cli("resume", run.dir, "budget.iterations=6")
    assert next(find_runs(run.dir.parent)).record()["initial_validation"] == initial
