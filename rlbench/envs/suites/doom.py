"""ViZDoom's take-cover, as Ha and Schmidhuber (2018) played it."""

import os
from typing import Any

import gymnasium
from gymnasium.wrappers import TransformObservation

from rlbench.errors import require


def take_cover(render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
    """`VizdoomTakeCover-v1`, showing only its screen, at 160x120."""
    require("vizdoom", "vizdoom", "env=doom_cover")
    import vizdoom

    env: Any = gymnasium.make(
        "vizdoom.gymnasium_wrapper:VizdoomTakeCover-v1",
        render_mode=render_mode,
        screen_resolution=vizdoom.ScreenResolution.RES_160X120,
        doom_config_path=os.devnull,  # A file left by another game would change this one.
        disable_env_checker=True,
    )
    return TransformObservation(env, lambda seen: seen["screen"], env.observation_space["screen"])
