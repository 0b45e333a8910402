import dataclasses
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rlbench.algos.evolution.es import EvolutionStrategy
from rlbench.config import files, overrides, schema
from rlbench.config.command import built_in_ids, read_command
from rlbench.config.compose import compose
from rlbench.config.preset_file import read_preset
from rlbench.errors import InputError
from rlbench.runs.settings import to_config
from rlbench.system.plain import flatten
from tests.helpers import POINT, train

FAMILY_MEMBERS = {"comm": "commdqn", "dream": "cma model.dream=true"}


def settings(text):
    return compose(text.split()).settings


def built_in_preset(name):
    return read_preset(files.Folders(), files.Folders().require("preset", name))


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("arguments", "parts"),
    [
        ("algo.sigam=1", ["algo.sigam", "'sigma'"]),
        ("+algo.sigam=1", ["algo.sigam", "'sigma'"]),
        ("sed=1", ["sed", "'seed'"]),
        ("env.shaping.patiense=1", ["env.shaping.patiense", "'patience'"]),
        ("algo=cmaa", ["algo", "'cmaa'", "'cma'"]),
        ("env=cartpol", ["env", "'cartpole'"]),
        ("env=Acrobot-v9", ["'Acrobot-v1'"]),
        ("preset=typo", ["preset", "'typo'"]),
        ("algo.sigma=-1", ["algo.sigma", "greater than 0"]),
        ("algo.sigma=nan", ["algo.sigma", "finite"]),
        ("algo.sigma=true", ["algo.sigma", "number"]),
        ("algo.population=1e9", ["algo.population", "100000"]),
        ("algo=openes algo.population=7", ["algo.population", "multiple of 2"]),
        ("model.hidden=64", ["model.hidden", "[64,64]"]),
        ("model.hidden=[512,512] algo.diagonal=false", ["GB", "algo.diagonal=true", "openes"]),
        ("model.hidden=[1,", ["model.hidden", "cannot read"]),
        ("model=cnn", ["needs images", "model=mlp"]),
        ("model=torch", ["model._target_"]),
        ("algo=neat model=mlp", ["cannot train", "genome"]),
        ("algo=dial", ["several agents"]),
        ("env=switch", ["single agent"]),
        ("env=gym", ["env.id", "env.entry_point"]),
        ("env=gym env.id=absent:Thing-v0", ["no module 'absent'"]),
        ("env=gym env.entry_point=mine:Pont", ["'Point'"]),
        ("env=gym env.id=mine:Point-v0 env.kwargs.step=2", ["env.kwargs.step", "'steps'"]),
        ("env=bitflip env.kwargs.bits=0", ["env.kwargs.bits"]),
        ("env=Reacher-v5 env.backend=native", ["env.backend"]),
        ("algo=ddpg env=pendulum ~algo.saturation_cost", ["algo.saturation_cost", "removed"]),
        ("~eval.reference_episodes", ["eval.reference_episodes", "removed"]),
        ("~model.hidden", ["model.hidden", "removed"]),
        ("~eval", ["eval", "removed"]),
        ("~algo.family", ["algo.family", "removed"]),
        ("env=xor eval.reference_episodes=4", ["eval.reference_episodes", "no effect"]),
        ("model=mlp model.hidden=[] model.activation=relu", ["model.activation", "no effect"]),
        ("--jobs 2", ["--jobs", "launcher.workers"]),
        ("seed=1,2", ["seed", "-m"]),
        ("seed.x=1", ["seed.x"]),
        ("budget=3", ["budget"]),
        ("budget.iterations=null budget.steps=null", ["never end"]),
        ("pbt=truncation pbt.tune.sigma={low:0.1,high:1}", ["pbt.tune.sigma", "cannot be tuned"]),
        ("hydra.job.chdir=true", ["hydra.job.chdir", "hydra.run.dir"]),
        ("--config-dir nowhere", ["nowhere", "not a folder"]),
        ("-m algo=glob(z*)", ["glob(z*)", "none"]),
        ("-m algo.sigma=interval(0.1,1)", ["optuna"]),
        ("-p algo", ["--cfg"]),
        ("study=${oc.env:NOT_SET_ANYWHERE}", ["study", "NOT_SET_ANYWHERE"]),
        ("evl run", ["'eval'"]),
        ("-m seed=range(0,100000000)", ["10,000"]),
    ],
)
def test_bad_input_is_refused_briefly_and_leaves_nothing(arguments, parts, cli):
    # With this budget, the test fails soon if an input is taken.
    brief = ["env=cartpole", "launcher=local", "budget.iterations=1"]
    output = cli(*([] if arguments.startswith("evl") else brief), *arguments.split(), status=2)
    assert all(part in output for part in parts), output
    assert len(output.splitlines()) <= 3
    assert not Path("outputs").exists()


def test_an_error_in_the_users_module_keeps_its_traceback(cli):
    write("broken.py", "import not_installed_anywhere")
    output = cli("env=gym", "env.entry_point=broken:make", status=1)
    assert "Traceback" in output
    assert "broken.py" in output


@pytest.mark.parametrize(
    "name", [name for name in files.Folders().options("preset") if "_" in name]
)
def test_every_preset_loads_by_itself(name):
    algo, rest = name.split("_", 1)
    if rest == "env=vector":
        bakery = f"algo={algo} env=gym env.entry_point=rlbench.envs.bakery"
        preset = dict(flatten(built_in_preset(name))).items()
        assert preset <= dict(flatten(to_config(settings(f"{bakery}:Bakeries")))).items()
        assert not preset <= dict(flatten(to_config(settings(f"{bakery}:Bakery")))).items()
        return
    if rest == "atari":  # for any game, by name
        loaded = settings(f"algo={algo} env=ALE/Pong-v5 preset={name}")
        assert (
            dict(flatten(built_in_preset(name))).items() <= dict(flatten(to_config(loaded))).items()
        )
        return
    if rest.startswith("model="):  # for that model on any task, so on one with no preset
        env = "env=gym env.entry_point=tests.tasks:Side env.kwargs.sees=image"
        if algo == "dqn":
            env += " env.kwargs.does=discrete"
        if rest == "model=torch":
            env = "env=cartpole model._target_=experiments.scores.user_tasks.Network"
        if algo == "comm":
            env = "env=pettingzoo env.id=rlbench/Gathering env.kwargs.view=window"
        loaded = settings(f"algo={FAMILY_MEMBERS.get(algo, algo)} {env} {rest}")
        preset = built_in_preset(name)
        assert dict(flatten(preset)).items() <= dict(flatten(to_config(loaded))).items()
        return
    env = max(
        (option for option in files.Folders().options("env") if rest.startswith(option)), key=len
    )
    more = rest.removeprefix(env).removeprefix("_")
    if more in files.Folders().options("model"):
        more = f"model={more}"
    elif more:
        more = f"env.kwargs.{more}" if "=" in more else f"preset={name}"
    more += " env.kwargs.view=window" * (more == "model=cnn")
    algo = FAMILY_MEMBERS.get(algo, algo)
    loaded = settings(f"algo={algo} env={env} {more}")
    preset, config = built_in_preset(name), to_config(loaded)
    assert dict(flatten(preset)).items() <= dict(flatten(config)).items()
    limits = {key: value for key, value in config["budget"].items() if value}
    assert set(limits) <= {"steps", "iterations"}
    assert limits == (preset.get("budget", limits) if more else preset["budget"])


def test_the_conf_of_another_clone_is_not_taken_for_the_users():
    expected = settings("env=pendulum")
    shutil.copytree(files.BUILT_IN, "conf")
    write("rlbench/config/files.py", "")
    assert settings("env=pendulum") == expected


def test_a_preset_for_a_kwarg_goes_over_the_pairs_and_only_with_that_value():
    three, four = (settings(f"algo=dial env=switch env.kwargs.agents={n}") for n in (3, 4))
    assert three.algo == settings("algo=dial env=switch").algo != four.algo
    assert three.algo.message_size == four.algo.message_size == 1


def test_the_command_line_beats_the_preset_and_a_limit_replaces_the_presets():
    write("conf/preset/cma_pendulum.yaml", "algo: {sigma: 0.5}\nbudget: {iterations: 400}")
    assert settings("env=pendulum").algo.sigma == 0.5
    assert (
        settings("env=pendulum preset=none").algo.sigma
        == settings("env=pendulum ~preset").algo.sigma
        == 0.278
    )
    changed = settings("env=pendulum algo.sigma=1e-4 budget.steps=1e4 budget.seconds=5")
    assert changed.algo.sigma == 0.0001
    assert dataclasses.astuple(changed.budget) == (10_000, None, 5, None)
    assert settings("env=pendulum budget.target=0").budget.iterations == 400


def test_a_preset_picks_the_model_and_its_values_do_not_leak():
    assert (settings("").model.name, settings("env=swimmer").model.name) == (
        "world_model",
        "linear",
    )
    assert settings("algo=ga env=lander").model.hidden == [8]
    assert settings("algo=ga env=lander model=mlp").model.hidden == [8]
    assert settings("algo=ga env=lander model=rnn").model.hidden == [16]


def test_the_hash_covers_what_decides_the_result():
    base = settings("env=pendulum").hash()
    for same in (
        "seed=1",
        "launcher=local",
        "logger=wandb",
        "checkpoint.every_seconds=1",
        "output_dir=x",
        "env.backend=native",
        "algo.sigma=0.2780",
    ):
        assert settings(f"env=pendulum {same}").hash() == base
    for other in ("budget.iterations=1", "env.backend=gymnasium", "env.kwargs.g=9", "eval.every=3"):
        assert settings(f"env=pendulum {other}").hash() != base


@pytest.mark.parametrize("option", ["pendulum", "carracing", "walker", "bitflip"])
def test_a_task_has_one_set_of_defaults_by_either_name(option):
    own = settings(f"env={option}")
    assert settings(f"env={own.env.id}") == settings(f"env=gym env.id={own.env.id}") == own


def test_every_id_of_a_built_in_option_stands_for_it():
    for option, env_id in built_in_ids().items():
        for name in (env_id, env_id.rpartition(":")[2]):
            assert read_command([f"env={name}"]).for_training().choices["env"] == option


def test_a_users_preset_may_name_a_built_in_task_by_its_id():
    write("conf/preset/cma_Pendulum-v1.yaml", "algo.sigma: 7")
    assert settings("env=Pendulum-v1").algo.sigma == settings("env=pendulum").algo.sigma == 7


def test_a_key_without_effect_is_refused_only_if_the_command_changes_it(monkeypatch):
    idle = {"algo.sigma": "it is a test", "device": "no torch"}
    monkeypatch.setattr(EvolutionStrategy, "idle_keys", lambda setup, settings: idle)
    write("conf/preset/cma_pendulum.yaml", "algo: {sigma: 0.5}")
    assert settings("env=pendulum") == settings("env=pendulum algo.sigma=0.5")
    assert settings("env=pendulum device=auto").device in ("cpu", "cuda")
    for text in ("algo.sigma=0.4", "algo={sigma:0.4}"):
        with pytest.raises(InputError, match=r"algo\.sigma: has no effect here, since it is a"):
            settings(f"env=pendulum {text}")


def test_the_resolved_config_gives_the_same_settings_again(cli):
    arguments = "algo=es algo.strategy._target_=mine.Elite algo.strategy.elites=2 env=mine:Point-v0"
    config = yaml.safe_load(cli(*arguments.split(), "--cfg", "job"))
    assert config == to_config(schema.to_settings(config))
    assert (config["algo"]["name"], config["env"]["name"]) == ("Elite", "Point-v0")


def test_a_users_conf_adds_environments_algorithms_and_presets(cli):
    start = b"\xef\xbb\xbf"  # as some editors on Windows save a file
    write(
        "conf/env/point.yaml",
        start + b"name: point\r\nid: mine:Point-v0\r\nkwargs: {bonus: 1e-4}\r\n",
    )
    write(
        "conf/algo/wide.yaml",
        start + b"defaults: [cma, _self_]\r\nname: wide\r\npopulation: 99\r\n",
    )
    write("conf/preset/wide_point.yaml", start + b"# @package _global_\r\nalgo: {sigma: 1e-4}\r\n")
    write("conf/preset/cma_pendulum.yaml", "algo.sigma: 7")
    write("conf/config.yaml", "belongs: to another Hydra app")
    own = settings("algo=wide env=point")
    assert (own.algo.population, own.algo.sigma, own.env.kwargs) == (99, 1e-4, {"bonus": 1e-4})
    assert settings("env=pendulum").algo.sigma == 7
    assert "wide*" in next(line for line in cli("list").splitlines() if line.startswith("point"))


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("env/pendulum", "id: x", "name of a built-in"),
        ("preset/cma_pendulum", "algo: [", "not valid YAML"),
        ("preset/cma_pendulum", "- a", "key: value"),
        ("preset/cma_pendulum", "seed: 1\nseed: 2", "duplicate key"),
        ("preset/cma_pendulum", "#" * 1_000_001, "limit"),
        ("preset/cma_pendulum", "a: &a [*a]", "limit|not valid"),
    ],
    ids=range(6),
)
def test_faulty_files_are_refused(path, text, message):
    write(f"conf/{path}.yaml", text)
    with pytest.raises(InputError, match=message):
        settings("env=pendulum")


scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(st.characters(exclude_categories=["Cc", "Cs"]))
)


@given(
    st.recursive(
        scalars, lambda v: st.lists(v) | st.dictionaries(st.sampled_from("abc"), v), max_leaves=6
    )
)
def test_any_value_survives_as_an_override(value):
    assert overrides.parse([overrides.to_text("a.b", value)])[0].value == value


@given(st.text("ab=[]{},:'\" ~+.1é$()\\", max_size=12))
def test_any_text_is_parsed_or_refused(text):
    try:
        assert len(overrides.parse([text])) == 1
    except InputError as error:
        assert str(error)


def test_a_stored_run_refuses_keys_that_it_would_pass_over(cli):
    run = train(*POINT)
    assert "no effect" in cli("eval", run.dir, "env.shaping.reward_scale=2", status=2)
    assert "always goes on" in cli("resume", run.dir, "accept_changes=false", status=2)
