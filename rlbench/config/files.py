"""The YAML files in rlbench's `conf/`, and in the user's folders."""

import copy
import functools
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlbench import textfile
from rlbench.errors import InputError, suggest

MAX_VALUES = 50_000  # once aliases are expanded
_PACKAGE = Path(__file__).parents[1]
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@dataclass(frozen=True)
class Folders:
    """Where options, presets and studies are looked for: the user's folders, and then ours."""

    named: tuple[Path, ...] = ()  # by `--config-dir` or `hydra.searchpath`

    def users(self) -> tuple[Path, ...]:
        """Those that were named, and `conf/` in the current folder if there is one."""
        in_a_clone = Path("rlbench/config/files.py").is_file()  # it need not be the installed one
        found = (*self.named, *(() if in_a_clone else (Path.cwd() / "conf",)))
        return tuple(dict.fromkeys(p for p in found if p.is_dir() and not p.samefile(BUILT_IN)))

    def options(self, group: str) -> list[str]:
        paths = (path for folder in self._all() for path in (folder / group).glob("*.yaml"))
        return sorted({path.stem for path in paths if path.stem[0] not in "._"})

    def find(self, group: str, name: str) -> Path | None:
        paths = (folder / group / f"{name}.yaml" for folder in self._all())
        return next((path for path in paths if os.path.isfile(path)), None)

    def require(self, group: str, name: Any) -> Path:
        if (path := self.find(group, str(name))) is None or str(name).startswith("_"):
            if os.path.isfile(misnamed := f"conf/{group}/{name}.yml"):
                raise InputError(f"{group}: rename {misnamed} to end in .yaml.")
            hint = suggest(str(name), self.options(group))
            raise InputError(f"{group}: there is no '{name}'. {hint}")
        return path

    def _all(self) -> tuple[Path, ...]:
        return (*self.users(), BUILT_IN)


def read_yaml(path: str | Path) -> dict[str, Any]:
    """A mapping, read by OmegaConf's rules: 1e-4 is a number, and no key may come twice."""
    try:
        return copy.deepcopy(_parse(textfile.read_bytes(path), str(path)))
    except InputError:
        raise
    except (yaml.YAMLError, OmegaConfBaseException, RecursionError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None


@functools.lru_cache(maxsize=64)
def _parse(content: bytes, path: str) -> dict[str, Any]:
    root = yaml.compose(content, yaml.SafeLoader)
    if root is None or root.tag.endswith(":null"):
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}: must hold `key: value` lines.")
    pending: list[yaml.Node] = [root]
    for _ in range(MAX_VALUES):  # counted before any alias is expanded
        if isinstance(node := pending.pop(), yaml.MappingNode):
            pending += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            pending += node.value
        if not pending:
            data: Any = OmegaConf.to_container(OmegaConf.load(io.BytesIO(content)))
            return dict(data)
    raise InputError(f"{path}: holds more than the limit of {MAX_VALUES:,} values.")
