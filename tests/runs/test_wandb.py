"""The real wandb client, against a stand-in on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rlbench.runs.folder import RunFolder
from rlbench.studies import upload
from tests.helpers import (
    BRIEF,
    POINT,
    command,
    finish,
    outcome,
    started,
    terminate_all,
    train,
    wait_for,
)
from tests.wandb_server import Handler

LOGGED = [*POINT, "launcher=local", "logger=wandb"]


def iterations(run):
    return [row["iteration"] for row in run["history"]]


def test_one_wandb_run_per_run_under_mpi_continued_on_resume(server):
    settings = [
        "env=cartpole",
        "budget.iterations=4",
        *BRIEF,
        "logger=wandb",
        "study=trial",
        "run_dir=run",
    ]
    command(*settings, "launcher=mpi", ranks=2)
    command("resume", "run", "budget.iterations=6", "launcher=local")
    record = RunFolder("run").record()
    assert list(server.runs) == [record["id"]]
    run = server.runs[record["id"]]
    assert iterations(run) == [1, 2, 3, 4, 5, 6]
    assert [row["steps"] for row in run["history"]] == [row["steps"] for row in outcome("run")[0]]
    assert (run["config"]["algo"], run["config"]["algo.sigma"], run["groupName"]) == (
        "cma",
        0.234,
        "trial",
    )
    assert (run["summary"]["test/return_mean"], run["exit"]) == (record["result"]["return_mean"], 0)
    assert any(path.endswith(".mp4") for path in server.uploads)
    assert f"policy-{record['id']}" in json.dumps(server.artifacts)


def test_a_crashing_job_of_a_multirun_is_marked_failed(server):
    Path("break").touch()
    command("-m", *LOGGED, "env.kwargs.fault=raise,null", status=1)
    assert [run["exit"] for run in server.runs.values()] == [1, 0]


@pytest.mark.parametrize("login", [False, True])
def test_without_a_login_or_a_server_training_goes_on_offline(login, monkeypatch):
    if login:
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)  # but nothing listens at the address
    output = command(*LOGGED, "logger.timeout=1", "run_dir=run")
    assert "python -m rlbench upload" in output
    assert outcome("run") == outcome(train(*POINT).dir)
    assert list(Path("run/wandb").glob("offline-run-*"))


def test_upload_is_safe_to_repeat_and_a_report_is_saved(server):
    for sigma in (0.1, 0.2):
        train(*POINT, f"algo.sigma={sigma}")
    command("upload", "outputs", "logger.project=paper")
    assert "W&B report: " in command("report", "outputs", "--wandb", "logger.project=paper")
    assert [(iterations(run), run["project"]) for run in server.runs.values()] == [
        ([1, 2, 3, 4], "paper")
    ] * 2
    assert len(server.artifacts) == 2
    [spec] = map(json.dumps, server.reports)
    assert all(
        part in spec
        for part in (*server.runs, "eval/return_mean", "cma (sigma=0.1)", "variant", "IQM")
    )
    assert all(name in spec for name in ("train/sigma", "train/fitness_noise", "eval/return_std"))


def test_upload_without_a_login_is_refused():
    train(*POINT)
    assert "wandb login" in command("upload", "outputs", status=2)


@pytest.mark.parametrize(("refusal", "words"), [(409, ["upload"]), (410, ["report", "--wandb"])])
def test_a_run_that_was_deleted_there_is_uploaded_under_a_new_id(refusal, words, server):
    own = RunFolder(train(*POINT).dir).record()["id"]
    server.deleted, server.refusal = {own}, refusal
    command(*words, "outputs", "logger.project=team/paper", "logger.timeout=5")
    assert {name: run["project"] for name, run in server.runs.items()} == {f"{own}-2": "paper"}
    assert (f"{own}-2" in json.dumps(server.reports)) == ("report" in words)


@pytest.mark.parametrize("more", [["logger.project=a/b/c"], ["logger.entity=other"]])
def test_a_project_that_cannot_exist_is_refused_early(more, cli):
    assert "logger.project" in cli(*LOGGED, "logger.project=team/paper", *more, status=2)


@pytest.mark.parametrize("mode", ["online", "offline"])
def test_a_signal_to_every_process_ends_the_run_cleanly(mode, server):
    endless = ["budget.iterations=1000000", "run_dir=run", f"logger.mode={mode}"]
    with started(*LOGGED, *endless) as process:
        wait_for(RunFolder("run").lines, process)
        terminate_all(process)
        assert "Traceback" not in finish(process, 143)
    rows = list(range(1, len(RunFolder("run").lines()) + 1))
    assert [iterations(run) for run in server.runs.values()] == [rows] * (mode == "online")


def test_no_remote_no_home_and_no_variable_is_sent(server, monkeypatch, project):
    sent, read = [], Handler.body

    def read_and_keep(handler):
        sent.append(read(handler))
        return sent[-1]

    monkeypatch.setattr(Handler, "body", read_and_keep)
    monkeypatch.setenv("HOME", str(project))
    monkeypatch.setenv("TOKEN", "open-sesame")
    remote = "https://ada:hunter2@forge.invalid/ada/paper.git"
    for words in ("init", f"remote add origin {remote}", "commit --allow-empty -m start"):
        author = ["-c", "user.name=Ada", "-c", "user.email=ada@forge.invalid"]
        subprocess.run(["git", *author, *words.split()], check=True, capture_output=True)
    door = ["env=gym", "env.entry_point=tests.config.witnesses:Door", *BRIEF]
    door += ["env.kwargs.token=${oc.env:TOKEN}", "algo.population=4", "budget.iterations=1"]
    train(*door, f"output_dir={project}/runs", "study=${oc.env:HOME}/a")
    command("upload", project / "runs")

    [run] = server.runs.values()
    assert run["config"]["env.kwargs.token"] == "${oc.env:TOKEN}"
    assert run["config"]["output_dir"] == "~/runs"
    assert server.artifacts
    for private in ("open-sesame", "hunter2", "forge.invalid", str(project), sys.executable):
        assert not [body for body in sent if private.encode() in body], private


def test_upload_takes_a_runs_labels_as_text_and_refuses_keys_without_effect(cli):
    folder = RunFolder(train(*POINT).dir)
    folder.write_config(folder.config() | {"logger": {"name": "wandb", "tags": ["${oc.env:HOME}"]}})
    assert upload._settings(folder, []).tags == ["${oc.env:HOME}"]
    assert "no effect" in cli("upload", "outputs", "logger.mode=offline", status=2)
