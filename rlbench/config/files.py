"""The YAML files in rlbench's `conf/`, and in the user's folders."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlbench.errors import InputError, suggest

MISNAMED = (".yml", ".YAML", ".YML", ".Yaml", ".yaml.txt", ".yml.txt", ".yaml.yaml")
_PACKAGE = Path(__file__).parents[1]
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@dataclass(frozen=True)
class Folders:
    """Where options, presets and studies are looked for: the user's folders, and then ours."""

    named: tuple[Path, ...] = ()  # by `--config-dir` or `hydra.searchpath`

    def users(self) -> tuple[Path, ...]:
        """Return the folders that were named, and `conf/` in the current folder if it has one."""
        in_a_clone = Path("rlbench/config/files.py").is_file()  # it need not be the installed one
        found = (*self.named, *(() if in_a_clone else (Path.cwd() / "conf",)))
        return tuple(dict.fromkeys(p for p in found if p.is_dir() and not p.samefile(BUILT_IN)))

    def options(self, group: str) -> list[str]:
        """Return the names in a group. Files that start with `_` are only for others to include."""
        paths = (path for folder in self._all() for path in (folder / group).glob("*.yaml"))
        return sorted({path.stem for path in paths if path.stem[0] not in "._"})

    def find(self, group: str, name: str) -> Path | None:
        """Return the file of an option, or None."""
        return next(self.find_all(group, name), None)

    def find_all(self, group: str, name: str) -> Iterator[Path]:
        """Yield the files of this name. Each replaces those that follow it."""
        for folder in self._all():
            if os.path.isfile(path := folder / group / f"{name}.yaml"):
                yield path
                continue
            for suffix in MISNAMED:
                if os.path.isfile(misnamed := folder / group / f"{name}{suffix}"):
                    raise InputError(f"{group}: rename {misnamed} to {path.name}, to end in .yaml.")

    def require(self, group: str, name: Any) -> Path:
        """Return the file of an option, or refuse the name."""
        if (path := self.find(group, str(name))) is None or str(name).startswith("_"):
            hint = suggest(str(name), self.options(group))
            raise InputError(f"{group}: there is no '{name}'. {hint}")
        return path

    def _all(self) -> tuple[Path, ...]:
        return (*self.users(), BUILT_IN)
