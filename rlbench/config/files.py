"""The YAML in rlbench's `conf/`, and in the user's."""

import copy
import functools
import os
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf._utils import get_yaml_loader
from omegaconf.errors import OmegaConfBaseException

from rlbench import textfile
from rlbench.errors import InputError, suggest

MAX_VALUES = 50_000  # once aliases are expanded
_PACKAGE = Path(__file__).parents[1]
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def folders() -> list[Path]:
    """The user's `conf/` in the current folder, if there is one, and then ours."""
    own = Path.cwd() / "conf"
    in_a_clone = Path("rlbench/config/files.py").is_file()  # it need not be the installed one
    if own.is_dir() and not in_a_clone and not own.samefile(BUILT_IN):
        return [own, BUILT_IN]
    return [BUILT_IN]


def options(group: str) -> list[str]:
    found = {path.stem for folder in folders() for path in (folder / group).glob("*.yaml")}
    return sorted(name for name in found if name[0] not in "._")


def find(group: str, name: str) -> Path | None:
    paths = (folder / group / f"{name}.yaml" for folder in folders())
    return next((path for path in paths if os.path.isfile(path)), None)


def require(group: str, name: Any) -> Path:
    if (path := find(group, str(name))) is None or str(name).startswith("_"):
        if os.path.isfile(misnamed := f"conf/{group}/{name}.yml"):
            raise InputError(f"{group}: rename {misnamed} to end in .yaml.")
        raise InputError(f"{group}: there is no '{name}'. {suggest(str(name), options(group))}")
    return path


def read_yaml(path: str | Path) -> dict[str, Any]:
    """A mapping, read by OmegaConf's rules: 1e-4 is a number, and no key may come twice."""
    text = textfile.read(path)
    try:
        data = yaml.load(text, get_yaml_loader())
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(data, dict | None):
        raise InputError(f"{path}: must hold `key: value` lines.")
    pending, seen = [data], 0
    while pending:
        if (seen := seen + 1) > MAX_VALUES:
            raise InputError(f"{path}: holds more than the limit of {MAX_VALUES:,} values.")
        if isinstance(node := pending.pop(), dict | list):
            pending += node.values() if isinstance(node, dict) else node
    return data or {}


def load_groups(choices: dict[str, str]) -> dict[str, Any]:
    """`config.yaml` with one option of each chosen group, composed by Hydra."""
    stamps = []
    for group, name in choices.items():
        path = require(group, name)
        if not path.is_relative_to(BUILT_IN):
            if (BUILT_IN / group / path.name).exists():
                raise InputError(
                    f"{group}: {path} has the name of a built-in. Rename it, and build on the "
                    f"built-in with `defaults: [{name}, _self_]`."
                )
            read_yaml(path)  # for its clearer errors
            stamps += [(other, other.stat().st_mtime_ns) for other in path.parent.glob("*.yaml")]
    overrides = tuple(f"{group}='{name}'" for group, name in sorted(choices.items()))
    return copy.deepcopy(_compose(overrides, tuple(folders()), tuple(stamps)))


@functools.lru_cache(maxsize=256)
def _compose(overrides: tuple[str, ...], search: tuple[Path, ...], _: Any) -> dict[str, Any]:
    config = compose_with_hydra(list(overrides), search, RunMode.RUN)[1]
    plain: Any = OmegaConf.to_container(
        OmegaConf.masked_copy(config, [k for k in config if k != "hydra"])
    )
    return dict(plain)


def compose_with_hydra(overrides: list[str], search: tuple[Path, ...], mode: RunMode) -> Any:
    """A loader and its config. Unlike `hydra.compose`, this leaves a user's Hydra app alone."""
    path = create_config_search_path(str(BUILT_IN))
    for folder in search[:-1]:
        path.append("user", f"file://{folder}", SearchPathQuery(provider="main"))
    loader = ConfigLoaderImpl(path)
    try:
        return loader, loader.load_configuration("config", overrides, mode, from_shell=False)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise InputError(f"conf: {str(error).split('Config search path')[0].strip()}") from None


def interpolate(config: dict[str, Any]) -> dict[str, Any]:
    if "${" not in repr(config):
        return config
    try:
        resolved: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    return dict(resolved)
