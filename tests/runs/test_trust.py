"""Someone else's files run nothing that they name. The code in these only makes a folder."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import rlbench
from rlbench.config.yaml_file import read_yaml
from rlbench.policies import storage
from rlbench.runs import checkpoint, owner
from rlbench.runs.folder import RunFolder
from rlbench.usercode import references
from tests.helpers import BRIEF, POINT, ROOT, command, train

PLAIN = ["env=cartpole", "budget.iterations=2", "run_dir=run", *BRIEF]
CALL = {"_target_": "os:makedirs", "name": "ran"}
MORE = ["budget.iterations=6", "launcher=local"]


@pytest.fixture
def received(monkeypatch, project):
    """Makes the folder `run` one that another user made."""

    def receive():
        monkeypatch.setenv("XDG_CONFIG_HOME", str(project / ".another"))
        return RunFolder("run")

    return receive


def naming_code(spec):
    return spec | {"network": spec["network"] | MODULE}


MODULE = {"type": "torch", "target": "os:makedirs", "kwargs": {"name": "ran"}, "shape": [4]}


@pytest.mark.parametrize("own", [True, False])
def test_a_policy_that_names_code_is_refused_even_in_ones_own_folder(own, received, cli):
    policy = storage.read(train(*PLAIN).dir)
    policy.spec.update(naming_code(policy.spec))
    folder = RunFolder("run") if own else received()
    folder.policy_file.write_bytes(storage.encode(policy))
    with pytest.raises(ValueError, match=r'(?s)"os:makedirs" with {"name": "ran"}.*trust=True'):
        rlbench.load_policy("run")
    assert "--trust" in cli("eval", "run", status=2)
    assert not Path("ran").exists()
    with pytest.raises(ValueError, match="does not make a torch"):
        rlbench.load_policy("run", trust=True)
    assert Path("ran").exists()


@pytest.mark.parametrize(
    ("group", "change", "commands"),
    [
        ("env", {"id": None, "entry_point": "os:makedirs", "kwargs": {"name": "ran"}}, 2),
        ("env", {"id": "planted:CartPole-v1"}, 2),
        ("env", {"wrappers": [CALL]}, 2),
        ("env", {"wrappers": ["planted.wrap"]}, 2),
        ("launcher", CALL | {"name": "executor", "retries": 0, "task_timeout": None}, 1),
    ],
)
def test_every_key_that_names_code_is_refused(group, change, commands, cli):
    folder = RunFolder(train(*PLAIN).dir)
    Path("planted.py").write_text("open('ran', 'w')")
    config = folder.config()
    config[group] |= change | ({"workers": 1} if group == "launcher" else {})
    folder.write_config(config)
    for name in ["resume", "eval"][:commands]:
        assert "would run this code" in cli(name, "run", status=2)
    cli("status", ".")
    assert len(rlbench.load_runs(".")) == 1
    assert not Path("ran").exists()


def test_no_built_in_environment_needs_trust():
    envs = {path.stem: read_yaml(path) for path in (ROOT / "conf/env").glob("*.yaml")}
    assert {"bakery", "doorkey", "minatar"} <= envs.keys()
    assert [name for name, env in envs.items() if references.in_config({"env": env})] == []


def test_a_built_in_run_needs_no_trust_and_imports_nothing_from_its_launch_folder(received):
    train(*PLAIN)
    folder = received()
    for module in ("numba", "cma", "scipy", "matplotlib"):
        (folder.path / f"{module}.py").write_text(f"open({os.path.abspath('ran')!r}, 'w')")
    record = folder.record() | {"launch_folder": str(folder.path), "owner": None}
    folder.write_record(record)
    load = "import rlbench; rlbench.load_policy('run').act([0, 0, 0, 0])"
    assert os.spawnl(os.P_WAIT, sys.executable, sys.executable, "-c", load) == 0
    command("eval", "run", "--episodes", 2)
    command("resume", "run", *MORE)
    assert not Path("ran").exists()


def test_a_policy_inside_a_checkpoint_is_held_to_the_config(received, cli):
    train(*PLAIN)
    folder = received()
    state = checkpoint.load(folder.checkpoint_dir, print)
    spec, arrays = state["tally"]["best"]["policy"]
    state["tally"]["best"] |= {"policy": (naming_code(spec), arrays), "score": 1e9}
    checkpoint.save(folder.checkpoint_dir, state)
    assert "os:makedirs" in cli("resume", "run", *MORE, status=2)


def test_ones_own_run_opens_wherever_it_is_moved(cli, monkeypatch, project):
    shutil.move(train(*POINT).dir, project / "far" / "away")
    monkeypatch.chdir("far")
    cli("eval", "away", "launcher=local")
    cli("resume", "away", *MORE)
    cli("eval", "away/policy.safetensors", "launcher=local")


def test_trust_opens_anothers_run_each_time_that_it_is_given(received, cli, monkeypatch):
    train(*POINT, "run_dir=run")
    received()
    assert "mine:Point-v0" in cli("resume", "run", *MORE, status=2)
    cli("resume", "run", *MORE, "--trust")
    cli("eval", "run", "launcher=local", status=2)
    cli("eval", "run", "launcher=local", "env.id=mine:Point-v0")  # what one types is one's own
    monkeypatch.setenv("RLBENCH_TRUST", "1")
    cli("eval", "run", "launcher=local")


@pytest.mark.parametrize("launched_from", ["/", "here"])
def test_a_run_with_no_signature_is_nobodys_wherever_it_lies(launched_from, cli, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    os.makedirs("downloads/their")
    folder = RunFolder(shutil.move(train(*PLAIN).dir, "downloads/their/run"))
    config = folder.config() | {"run_dir": None, "output_dir": "~"}
    config["env"] |= {"id": None, "entry_point": "os:makedirs", "kwargs": {"name": "ran"}}
    folder.write_config(config)
    record = {key: value for key, value in folder.record().items() if key != "owner"}
    folder.write_record(record | {"launch_folder": "/" if launched_from == "/" else os.getcwd()})
    for name in ("eval", "resume"):
        assert "--trust" in cli(name, folder.path, status=2)
    assert not Path("ran").exists()


def test_a_user_who_can_keep_no_key_owns_no_run(cli, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", os.path.abspath("mine.py"))  # It is no folder.
    run = train(*POINT)
    assert "--trust" in cli("eval", run.dir, "launcher=local", status=2)
    cli("eval", run.dir, "launcher=local", "--trust")


@pytest.mark.parametrize("signed", [True, False])
def test_a_migrated_run_is_signed_again_only_if_its_signature_held(signed, cli):
    folder = RunFolder(shutil.copytree(ROOT / "tests/fixtures/format-1/es-finished", "run"))
    stored = folder.stored_config()
    assert references.in_config(stored)
    signature = owner.signature(os.getcwd(), stored) if signed else "0" * 64
    folder.write_record(folder.record() | {"launch_folder": os.getcwd(), "owner": signature})
    cli("resume", "run", "budget.iterations=3", *([] if signed else ["--trust"]))
    assert folder.stored_config()["eval"] != stored["eval"]
    assert owner.is_own(folder) == signed


def test_a_learner_and_a_scripted_policy_count_as_code():
    algo = {"name": "ppo", "learner": CALL, "policy": "os:abort"}
    named = {(r.key, r.target) for r in references.in_config({"algo": algo})}
    assert named == {("algo.learner._target_", "os:makedirs"), ("algo.policy", "os:abort")}


def test_code_cannot_hide_in_a_tag(received, cli):
    train(*PLAIN)
    folder = received()
    config = folder.config()
    hidden = {"_dict_": [list(pair) for pair in CALL.items()]}
    for wrappers in ([hidden], {"_tuple_": [CALL]}):
        folder.write_config(config | {"env": config["env"] | {"wrappers": wrappers}})
        cli("eval", "run", "launcher=local", status=2)
        cli("resume", "run", status=2)
    assert not Path("ran").exists()


def test_a_bare_policy_is_scored_on_the_environment_that_is_named(cli, project):
    run = train(*PLAIN)
    shutil.copy(run.dir / storage.FILE_NAME, "bare.safetensors")
    assert "env=cartpole" in cli("eval", "bare.safetensors", status=2)
    arguments = ["env=cartpole", "launcher=local", "--episodes", 4, "--json"]
    assert json.loads(cli("eval", "bare.safetensors", *arguments)).items() <= run.result.items()
    assert "observation space" in cli("eval", "bare.safetensors", "env=pendulum", status=2)
