"""Hydra itself, through its public interface: composing groups, and its own command line."""

import contextlib
import copy
import functools
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlbench.config.command import SEARCH_PATH
from rlbench.config.files import BUILT_IN, Folders
from rlbench.config.overrides import to_text
from rlbench.config.yaml_file import read_yaml
from rlbench.errors import InputError, require

RESOLVED = "rlbench_resolved"  # the name of a run's final config in Hydra's store
FULL_ERROR = "HYDRA_FULL_ERROR"
PLUGIN_EXTRAS = {"submitit": "slurm", "optuna": "optuna"}


def load_groups(folders: Folders, choices: dict[str, str]) -> dict[str, Any]:
    """Return `config.yaml` composed with one option of each chosen group."""
    stamps = []
    for group, name in choices.items():
        path = folders.require(group, name)
        if not path.is_relative_to(BUILT_IN):
            if (BUILT_IN / group / path.name).exists():
                raise InputError(
                    f"{group}: {path} has the name of a built-in. Rename it, and build on the "
                    f"built-in with `defaults: [{name}, _self_]`."
                )
            read_yaml(path)  # for its clearer errors
            stamps += [(other, other.stat().st_mtime_ns) for other in path.parent.glob("*.yaml")]
    return copy.deepcopy(_compose(tuple(_selecting(folders, choices)), tuple(stamps)))


@functools.lru_cache(maxsize=256)
def _compose(overrides: tuple[str, ...], _: Any) -> dict[str, Any]:
    with _own_hydra(), hydra.initialize_config_dir(str(BUILT_IN), version_base="1.3"):
        config: Any = OmegaConf.to_container(hydra.compose("config", list(overrides)))
    return dict(config)


def show_config(config: dict[str, Any], folders: Folders, arguments: Sequence[str]) -> None:
    """Print Hydra's `--cfg` of a run's final config."""
    ConfigStore.instance().store(RESOLVED, config)
    _main([*_selecting(folders, {}), *arguments], RESOLVED)


def show_info(
    config: dict[str, Any], folders: Folders, choices: dict[str, str], arguments: Sequence[str]
) -> None:
    """Print Hydra's `--info`, with the presets and the command's values as one last layer."""
    ConfigStore.instance().store("preset_and_overrides", config, RESOLVED, "_global_")
    _main([*_selecting(folders, choices), f"+{RESOLVED}=preset_and_overrides", *arguments])


def shell_completion(folders: Folders, arguments: Sequence[str]) -> str:
    """Return Hydra's script for a shell, or its answer to that script's query."""
    asked = any(text.startswith("query=") for text in arguments)
    if asked and (search := _selecting(folders, {})):  # Hydra composes from this line alone
        program, _, rest = os.environ.get("COMP_LINE", "").partition(" ")
        os.environ["COMP_LINE"] = f"{program} {search[0]} {rest}"
    with contextlib.redirect_stdout(io.StringIO()) as output:
        _main(["--shell-completion", *arguments])
    if not asked:
        return output.getvalue()
    return " ".join(word for word in output.getvalue().split() if "=_" not in word) + "\n"


def multirun(
    folders: Folders,
    choices: dict[str, str],
    arguments: Sequence[str],
    task: Callable[[list[str]], Any],
    logs: Path,
) -> None:
    """Run Hydra's multirun, with the sweeper and launcher that `arguments` choose.

    Each job calls `task` with the overrides that the sweeper gave it.
    """

    def job(_: Any) -> Any:
        given = HydraConfig.get().overrides.task
        return task([text for text in given if text.partition("=")[0] not in choices])

    _main(["--multirun", *_selecting(folders, choices), *_with_plugins(arguments, logs)], task=job)


def launcher_settings(folders: Folders, arguments: Sequence[str], logs: Path) -> dict[str, Any]:
    """Return `hydra.launcher`, as `multirun` would have it."""
    return _plugin_settings("launcher", folders, arguments, logs)


def sweeper_settings(folders: Folders, arguments: Sequence[str], logs: Path) -> dict[str, Any]:
    """Return `hydra.sweeper`, as `multirun` would have it."""
    return _plugin_settings("sweeper", folders, arguments, logs)


def _plugin_settings(
    plugin: str, folders: Folders, arguments: Sequence[str], logs: Path
) -> dict[str, Any]:
    texts = [*_selecting(folders, {}), *_with_plugins(arguments, logs)]
    with _own_hydra(), hydra.initialize_config_dir(str(BUILT_IN), version_base="1.3"):
        config = hydra.compose("config", texts, return_hydra_config=True)
        HydraConfig.instance().set_config(config)  # for `${hydra:...}`
        settings: Any = OmegaConf.to_container(config.hydra[plugin], resolve=True, enum_to_str=True)
    return dict(settings)


def _with_plugins(arguments: Sequence[str], logs: Path) -> list[str]:
    for text in arguments:
        for module, extra in PLUGIN_EXTRAS.items():
            if text.startswith(("hydra/launcher=", "hydra/sweeper=")) and f"={module}" in text:
                require(module, extra, text)
    quiet = ["hydra.output_subdir=null", "hydra/job_logging=none", "hydra.job.name=rlbench"]
    return [to_text("hydra.sweep.dir", str(logs)), *quiet, *arguments]


def _selecting(folders: Folders, choices: dict[str, str]) -> list[str]:
    texts = [f"{group}='{name}'" for group, name in sorted(choices.items())]
    users = [f"file://{folder}" for folder in folders.users()]
    return [to_text(SEARCH_PATH, users), *texts] if users else texts


def _main(
    arguments: list[str], config: str = "config", task: Callable[[Any], Any] = lambda _: None
) -> None:
    with _own_hydra(), _as_command_line(arguments):
        hydra.main(str(BUILT_IN), config, version_base="1.3")(task)()


@contextlib.contextmanager
def _as_command_line(arguments: list[str]) -> Iterator[None]:
    """Give `hydra.main` its arguments, and have it raise its errors where it would exit."""
    argv = sys.argv
    full_error = os.environ.get(FULL_ERROR)
    sys.argv = ["rlbench", *arguments]
    os.environ[FULL_ERROR] = "1"
    try:
        yield
    finally:
        sys.argv = argv
        if full_error is None:
            del os.environ[FULL_ERROR]
        else:
            os.environ[FULL_ERROR] = full_error


@contextlib.contextmanager
def _own_hydra() -> Iterator[None]:
    """Set aside the state of a user's own Hydra app, and report Hydra's errors as bad input."""
    app = GlobalHydra().hydra
    base = VersionBase().version_base
    name = JobRuntime().get("name")
    GlobalHydra().clear()
    try:
        yield
    except InputError:
        raise
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise InputError(f"conf: {str(error).split('Config search path')[0].strip()}") from None
    finally:
        GlobalHydra().hydra = app
        VersionBase().version_base = base
        JobRuntime().set("name", name)
