"""The slow tests hold every shipped preset to something."""

from experiments.scores.targets import TARGETS
from rlbench.config import files, hydra_app, overrides, preset_file
from rlbench.config.command import read_command
from rlbench.config.compose import compose
from rlbench.config.presets import Presets
from rlbench.config.yaml_file import read_yaml


def read_presets_of(settings):
    """As composing the run would, but without its environment, which may take seconds to build."""
    command = read_command(settings.split()).for_training()
    given = {override.key: override.value for override in overrides.parse(settings.split())}
    algo = hydra_app.load_groups(command.folders, {"algo": given["algo"]})["algo"]
    env = read_yaml(files.BUILT_IN / "env" / f"{given['env']}.yaml")
    kwargs = {key.removeprefix("env.kwargs."): value for key, value in given.items()}
    presets = Presets(command, {"algo": algo, "env": env | {"kwargs": kwargs}})
    model = given.get("model") or presets.named_model() or "mlp"
    presets.for_model(model, model, "dream" if given.get("model.dream") else "")


def test_every_preset_is_used_by_a_target_that_is_checked(monkeypatch):
    used = set()
    monkeypatch.setattr(preset_file, "read_yaml", lambda path: used.add(path) or read_yaml(path))
    for target in filter(lambda target: target.is_checked, TARGETS):
        # For these, only the environment itself says which presets apply.
        if any(
            word in target.settings for word in ("env.kwargs.view", "Bakeries", "Catch", "ALE/")
        ):
            compose(target.settings.split())
        else:
            read_presets_of(target.settings)
    unused = set(files.BUILT_IN.glob("preset/**/*.yaml")) - used
    assert not unused, f"Give each a row in experiments/scores/targets.py: {sorted(unused)}"
