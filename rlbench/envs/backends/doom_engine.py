"""ViZDoom's engines end with the process that started them, even if it is killed.

Each game is a process of its own, which would wait for its next action for ever.
"""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

import gymnasium

_STARTER = Path(__file__).with_suffix(".sh")


def tethered(env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
    """Return the environment, tied to this process if it plays a ViZDoom game not yet started."""
    vizdoom = sys.modules.get("vizdoom")  # Whoever made a game has imported it.
    game: Any = getattr(env.unwrapped, "game", None)
    if vizdoom is None or not isinstance(game, vizdoom.DoomGame) or game.is_running():
        return env
    game.set_vizdoom_path(str(_STARTER))
    return _Tether(env, Path(str(vizdoom.__file__)).with_name("vizdoom"))


class _Tether(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Holds one end of a pipe, whose other end the starter's watcher reads."""

    def __init__(self, env: gymnasium.Env[Any, Any], engine: Path) -> None:
        super().__init__(env)
        self._engine = engine
        self._pipe: int | None = None

    def reset(self, **arguments: Any) -> Any:
        if self._pipe is not None:
            return self.env.reset(**arguments)
        watched, self._pipe = os.pipe()
        os.set_inheritable(watched, True)
        os.environ.update(RLBENCH_DOOM_PIPE=str(watched), RLBENCH_DOOM_ENGINE=str(self._engine))
        try:
            return self.env.reset(**arguments)  # The first one starts the engine.
        finally:
            os.close(watched)

    def close(self) -> None:
        self.env.close()
        if self._pipe is not None:
            with contextlib.suppress(BrokenPipeError):  # No engine was started.
                os.write(self._pipe, b"\n")
            os.close(self._pipe)
            self._pipe = None
