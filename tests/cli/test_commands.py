import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from rlbench.config import files
from rlbench.runs.folder import RunFolder
from tests.helpers import BRIEF, POINT, RLBENCH, train
from tests.tiny import CASES

LOCAL = "launcher=local"


def test_progress_is_plain_lines_in_a_log_and_live_on_a_terminal(cli):
    log = cli(*POINT, LOCAL)
    assert all(
        part in log for part in ("steps/s", "return", "left", "Folder: outputs/", "rlbench eval")
    )
    assert "\x1b" not in log

    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "160"}
    with subprocess.Popen([*RLBENCH, *POINT, LOCAL, "seed=1"], stdout=terminal, env=environment):
        os.close(terminal)
        shown = b""
        while b"Next:" not in shown:
            shown += os.read(screen, 65536)
    os.close(screen)
    assert b"\x1b[" in shown


def test_eval_repeats_the_test_and_never_touches_the_run(cli):
    run = train(*POINT)
    before = {path: path.read_bytes() for path in run.dir.iterdir() if path.is_file()}
    assert json.loads(cli("eval", run.dir, "--json"))["return_mean"] == run.result["return_mean"]
    changed = json.loads(
        cli("eval", run.dir, "env.kwargs.bonus=10", "--episodes", 4, "--json", LOCAL)
    )
    assert changed["return_mean"] == pytest.approx(run.result["return_mean"] + 30)
    assert {path: path.read_bytes() for path in before} == before


def test_eval_refuses(cli):
    train(*POINT, "run_dir=run")
    for arguments, message in [
        (["nowhere"], "no such policy"),
        (["run", "--episodes", "0"], "--episodes"),
        (["run", "--video", "a.avi"], ".gif or .mp4"),
        (["run", "--video", "a.gif"], "draws no picture"),
        (["run", "--trace", "run/metrics.jsonl"], "own files"),
        (["run", "--demonstration", "a.json"], "gathering"),
        (["run", "algo.sigma=1"], "only env.*"),
        (["run", "env.id=CartPole-v1"], "was made for"),
    ]:
        assert message in cli("eval", *arguments, status=2)


@pytest.mark.parametrize("name", ["world_model", "dial"])
def test_videos_need_no_display(name, cli, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    run = train(*CASES[name], "budget.iterations=1")
    for file in ("films/a.gif", "a b.mp4"):
        cli("eval", run.dir, "--episodes", 1, "--video", file, LOCAL)
    with Image.open("films/a.gif") as gif:
        assert np.array(gif.convert("RGB")).std() > 10
        assert gif.n_frames == 6 or name == "dial"
    assert imageio_ffmpeg.count_frames_and_secs("a b.mp4")[0] >= 1


def test_a_trace_holds_every_step(cli):
    run = train("algo=commdqn", "env=signal", "budget.iterations=1", *BRIEF)
    assert "muted" in cli("eval", run.dir, "--trace", "trace.jsonl", LOCAL)
    rows = [json.loads(line) for line in Path("trace.jsonl").read_text().splitlines()]
    assert [(row["episode"], row["step"]) for row in rows] == [
        (e, s) for e in range(4) for s in range(2)
    ]
    assert sum(row["rewards"]["chooser"] for row in rows) / 4 == run.result["return_mean"]
    assert (len(rows[0]["messages"]["scout"]), sum(rows[0]["observations"]["scout"])) == (4, 1)


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ("null", "ok: a seed fixes"),
        ("global", "global generator"),
        ("unseeded", "ignores its seed"),
    ],
)
def test_check_finds_faulty_seeding_and_writes_nothing(fault, finding, cli, monkeypatch):
    monkeypatch.setattr("rlbench.runs.preflight.TRIAL_SECONDS", 0.05)
    output = " ".join(cli("check", *POINT, f"env.kwargs.fault={fault}").split())
    assert all(
        part in output
        for part in (finding, "Box(-1.0, 1.0", "Random policy", "Time about", "Memory", "Disk")
    )
    assert ("will not repeat" in output) == (fault != "null")
    assert not Path("outputs").exists()


@pytest.mark.parametrize("name", ["neat", "d4pg", "dial", "pbt", "world_model"])
def test_check_projects_every_family(name, cli, monkeypatch):
    monkeypatch.setattr("rlbench.runs.preflight.TRIAL_SECONDS", 0.05)
    assert "steps/s" in cli("check", *CASES[name])


def test_list_says_what_fits(cli):
    rows = {
        line.split()[0]: line.replace("*", "").split()[1:]
        for line in cli("list").splitlines()
        if line
    }
    assert set(files.Folders().options("algo")) <= set(rows)
    assert rows["cartpole"] == [
        "native",
        *["ars", "cma", "dqn", "es", "esmaml", "ga", "mapelites", "neat", "openes", "pgpe"],
        *["ppo", "random", "scripted"],
    ]
    assert rows["switch"] == ["native", "commac", "commdqn", "commppo", "dial", "rial"]
    assert {"d4pg", "xqc"} <= set(rows["pendulum"])


def test_a_missing_extra_gives_its_install_command(cli, monkeypatch):
    for module in ("tensorboard", "gymnasium_robotics", "mpe2", "vizdoom"):
        monkeypatch.setitem(sys.modules, module, None)
    assert 'pip install ".[tensorboard]"' in cli(*POINT, "logger=tensorboard", status=2)
    assert 'pip install ".[robotics]"' in cli("algo=ddpg", "env=fetch_push", status=2)
    assert 'pip install ".[mpe]"' in cli("algo=dial", "env=speaker_listener", status=2)
    assert 'pip install ".[vizdoom]"' in cli("env=doom_cover", status=2)


def test_status_shows_finished_dead_and_damaged_runs(cli):
    source = train(*POINT, "run_dir=runs/a").dir
    dead = RunFolder(shutil.copytree(source, "runs/b"))
    dead.write_record(dead.record() | {"status": "running"})
    Path(shutil.copytree(source, "runs/c"), "run.json").write_text("{")
    rows = [line.split()[:2] for line in cli("status", "runs").splitlines()[1:]]
    assert rows == [["a", "finished"], ["b", "died"], ["c", "damaged"]]

    nan = {"status": "finished", "result": {"return_mean": None}, "warnings": ["It met NaN."]}
    dead.write_record(dead.record() | nan)
    lines = cli("status", "runs").splitlines()
    assert lines[2].split()[-3:] == ["NaN", "1", "warning"]
    assert lines[-2:] == ["Warning from b:", "  It met NaN."]


def test_tensorboard_has_each_iteration_once_after_a_resume(cli):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train(*POINT, "logger=tensorboard", "run_dir=run")
    cli("resume", "run", "budget.iterations=6")
    events = EventAccumulator("run/tensorboard").Reload()
    assert [event.step for event in events.Scalars("train/return_mean")] == [
        36 * i for i in range(1, 7)
    ]
    assert len(events.Scalars("test/return_mean")) == 1
