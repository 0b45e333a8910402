"""A robot's XML file, which each process reads only once."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import mujoco

from rlbench.envs.native.mujoco import reading, support
from rlbench.errors import InputError
from rlbench.kernels.articulated.model import Model

ASSETS = Path(gymnasium.__file__).parent / "envs" / "mujoco" / "assets"
INCLUDE = re.compile(rb"""<include\s+file\s*=\s*["']([^"']+)""")


class Robot:
    """MuJoCo's model of a file, and the engine's if it supports all that is in it."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.unsupported = support.unsupported(source)

    @functools.cached_property
    def model(self) -> Model:
        """The engine's description of it."""
        if self.unsupported:
            raise InputError(
                f"env.kwargs.xml_file: the engine lacks {'; '.join(self.unsupported)}."
            )
        return reading.read_model(self.source)


def load(xml_file: Any) -> Robot:
    """Return the robot in a file, which is looked for as Gymnasium does."""
    if not isinstance(xml_file, str):
        raise InputError(f"env.kwargs.xml_file: must be a path as text, got {xml_file!r}.")
    path = (
        Path(xml_file).expanduser() if xml_file.startswith((".", "/", "~")) else ASSETS / xml_file
    )
    if not path.is_file():
        raise InputError(
            f"env.kwargs.xml_file: there is no file {path}. The path of a file of your own must "
            "begin with ./, / or ~."
        )
    return _loaded(path.absolute(), tuple(_texts(path, path.parent, set())))


def _texts(path: Path, folder: Path, seen: set[Path]) -> Iterator[bytes]:
    """Yield what is in a file, and in those that it includes."""
    if path.is_file() and path.resolve() not in seen:
        seen.add(path.resolve())
        text = path.read_bytes()
        yield text
        for name in INCLUDE.findall(text):
            for base in folder, path.parent:
                yield from _texts(base / name.decode(errors="replace"), folder, seen)


@functools.lru_cache(32)
def _loaded(path: Path, texts: tuple[bytes, ...]) -> Robot:
    """The texts are part of the cache's key, so that a file which was edited is read again."""
    try:
        return Robot(mujoco.MjModel.from_xml_path(str(path)))
    except ValueError as error:
        raise InputError(f"env.kwargs.xml_file: MuJoCo cannot load {path}. {error}") from None
