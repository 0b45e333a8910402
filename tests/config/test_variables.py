"""Text from environment variables reaches the user's code, and nothing that is stored or sent."""

import shutil
import zipfile
from pathlib import Path

import pytest
import yaml

import rlbench
from rlbench.config.compose import compose, group_settings
from rlbench.runs.folder import RunFolder
from rlbench.usercode import arguments
from tests.config.witnesses import QUICK, SECRET, train_witnesses

TYPED = "${oc.env:TOKEN}"
DOOR = ["env=gym", "env.entry_point=tests.config.witnesses:Door", "algo.population=4"]


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    monkeypatch.setenv("NUMBER", "7")
    monkeypatch.setattr(arguments, "variables", {})


def holders_of_the_secret():
    def content(path):
        if path.suffix != ".npz":
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    return [p for p in Path().rglob("*") if p.is_file() and SECRET.encode() in content(p)]


def train_door(text=TYPED, *more):
    return rlbench.train(*DOOR, f"env.kwargs.token='{text}'", *more, **QUICK)


def test_every_class_of_the_users_gets_the_text_and_no_file_does():
    run = train_witnesses(TYPED)
    arguments.variables.clear()  # as in a new process
    run = rlbench.resume(run, budget={"iterations": 2}, launcher="local")
    arguments.variables.clear()
    assert rlbench.evaluate(run, launcher="local")["return_mean"] == 1
    arguments.variables.clear()
    assert rlbench.load_policy(run).act([0.0]) in (0, 1)
    assert rlbench.load_runs(run)["env.kwargs.given"][0] == TYPED
    assert not holders_of_the_secret()


@pytest.mark.parametrize(
    ("text", "typed", "value"),
    [
        ("Bearer ${oc.env:TOKEN}!", "Bearer ${oc.env:TOKEN}!", f"Bearer {SECRET}!"),
        ("${oc.env:TOKEN}/${seed}", "${oc.env:TOKEN}/7", f"{SECRET}/7"),
        ("${env.kwargs.other}", TYPED, SECRET),
        ("<${.other}>", f"<{TYPED}>", f"<{SECRET}>"),
        ("${oc.select:env.kwargs.other}", TYPED, SECRET),
        ("${oc.env:UNSET,${env.kwargs.other}}", f"${{oc.env:UNSET,{TYPED}}}", SECRET),
        (f"${{oc.decode:'[1,{TYPED}]'}}", f"${{oc.decode:'[1,{TYPED}]'}}", [1, SECRET]),
        (rf"\${{a}}\\{TYPED}", rf"\${{a}}\\{TYPED}", rf"${{a}}\{SECRET}"),
        ("${oc.env:NUMBER}", "${oc.env:NUMBER}", "7"),
        ("${oc.decode:${oc.env:NUMBER}}", 7, 7),
        (r"\${oc.env:TOKEN}", TYPED, TYPED),
    ],
)
def test_text_is_stored_as_typed_however_it_gets_to_the_users_code(text, typed, value):
    Path("conf/env").mkdir(parents=True)
    kwargs = {"other": TYPED, "own": text}
    Path("conf/env/own.yaml").write_text(yaml.safe_dump({"kwargs": kwargs}))
    stored = group_settings("env", "own", ["seed=${oc.env:NUMBER}"]).kwargs["own"]
    assert arguments.untagged(stored) == typed
    assert arguments.decode(stored) == value


def test_our_own_keys_are_stored_resolved():
    texts = [f"{key}=${{oc.env:NUMBER}}" for key in ("seed", "algo.population", "algo.name")]
    settings = compose(["env=cartpole", *texts]).settings
    assert (settings.seed, settings.algo.population, settings.algo.name) == (7, 7, "7")


def test_a_whole_block_from_a_variable_is_refused(monkeypatch):
    monkeypatch.setenv("BLOCK", "{token: abc}")
    with pytest.raises(ValueError, match=r"env\.kwargs: .*each of its keys"):
        compose([*DOOR, "env.kwargs='${oc.decode:${oc.env:BLOCK}}'"])


def test_the_hash_follows_the_value_and_the_users_key(monkeypatch):
    def hash_now():
        return compose([*DOOR, f"env.kwargs.token={TYPED}"]).settings.hash()

    first = hash_now()
    assert hash_now() == first
    monkeypatch.setenv("TOKEN", "another")
    assert hash_now() != first
    monkeypatch.setenv("TOKEN", SECRET)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path("another").absolute()))
    assert hash_now() != first


def test_the_overrides_for_another_process_hold_no_value_and_name_the_same_run():
    job = compose([*DOOR, "env.kwargs.token='${oc.env:TOKEN}/${now:%H%M%S%f}'"])
    texts = [*job.overrides, *job.pinned]
    assert SECRET not in repr((texts, job.settings))
    assert compose(texts).settings == job.settings


def test_an_error_that_shows_the_value_is_stored_without_it():
    with pytest.raises(RuntimeError):
        train_door(f"Bearer {TYPED}", "env.kwargs.blurts=true", "run_dir=run")
    assert f"refused '{TYPED}'" in RunFolder("run").record()["error"]
    assert not holders_of_the_secret()


def test_a_file_that_a_variable_names_is_guarded_but_not_named(monkeypatch):
    monkeypatch.setenv("TOKEN", f"{SECRET}.csv")
    Path(f"{SECRET}.csv").write_text("1")
    train_door()
    assert not holders_of_the_secret()
    Path(f"{SECRET}.csv").write_text("2")
    with pytest.raises(ValueError, match=r"changed since this run: file \$\{oc\.env:TOKEN\}"):
        train_door()


def test_a_missing_variable_is_asked_for_and_a_changed_one_is_told(monkeypatch):
    run = train_door()
    monkeypatch.delenv("TOKEN")
    with pytest.raises(ValueError, match=r"env\.kwargs\.token: .*TOKEN.*Set the variable"):
        rlbench.evaluate(run, launcher="local")
    given = rlbench.evaluate(run, launcher="local", env={"kwargs": {"token": SECRET}})
    assert given["return_mean"] == run.result["return_mean"]

    monkeypatch.setenv("TOKEN", "another")
    with pytest.warns(UserWarning, match="not known to be the one that the run had"):
        assert rlbench.evaluate(run, launcher="local")["return_mean"] != given["return_mean"]
    run = rlbench.resume(run, budget={"iterations": 2})
    assert RunFolder(run).record()["code_changes"][0]["changed"] == [f"variable {TYPED}"]


def test_only_a_trusted_run_reads_a_variable(cli):
    run = rlbench.train(env="pendulum", algo={"population": 4}, **QUICK)
    folder = RunFolder(shutil.move(run.dir, "run"))
    config = folder.config()
    config["env"]["kwargs"] = {"g": {"_env_": "${oc.decode:${oc.env:NUMBER}}", "digest": "0"}}
    folder.write_config(config)
    for name in ("eval", "resume"):
        assert "oc.env:NUMBER" in cli(name, "run", "launcher=local", status=2)
    assert not arguments.variables
    cli("eval", "run", "launcher=local", "--trust")
    assert arguments.variables["0"].value == 7
