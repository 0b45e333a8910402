"""The Arcade Learning Environment under its v5 protocol (Machado et al. 2018).

Each action is repeated for four frames, and sticks with a chance of a quarter in each. A game lasts
through all its lives, for at most 108,000 frames, and its score is not clipped. A policy sees the
last four steps as grey frames of 84 by 84.
"""

import functools
from typing import Any

import numpy as np
from ale_py.vector_env import AtariVectorEnv
from gymnasium.vector import AutoresetMode

from rlbench.envs.backends import sources
from rlbench.envs.backends.vector import VectorBatch
from rlbench.envs.batch import EnvInfo
from rlbench.errors import InputError, suggest
from rlbench.usercode import arguments

LANES = 4  # in a batch of whole games, where one that has ended is still emulated with the others
# What `env.kwargs` may change. ale-py's own defaults are those of an older protocol.
PROTOCOL = {
    "repeat_action_probability": 0.25,
    "frameskip": 4,
    "max_num_frames_per_episode": 108_000,
    "full_action_space": False,
    "noop_max": 0,
    "use_fire_reset": False,
    "stack_num": 4,
    "img_height": 84,
    "img_width": 84,
    "grayscale": True,
    "maxpool": True,
}


class Games(AtariVectorEnv):
    """ale-py's vector environment, with a seed for each lane and a picture for videos."""

    seeds_each_lane = True

    def __init__(self, game: str, num_envs: int, render_mode: str | None, **protocol: Any) -> None:
        # ale-py writes into this, which would otherwise be the dict that all VectorEnvs share.
        self.metadata = {"render_fps": 60 / protocol["frameskip"]}
        super().__init__(
            game,
            num_envs,
            num_threads=1,
            autoreset_mode=AutoresetMode.SAME_STEP,
            episodic_life=False,
            reward_clipping=False,
            **protocol,
        )
        self.render_mode = render_mode

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Only a reset of all lanes takes seeds, since each one loads the game again."""
        return super().reset(seed=None if options else np.array(seed), options=options)

    def step(self, actions: np.ndarray) -> Any:
        result = super().step(actions)
        self._frames = result[0][:, -1]
        info: dict[str, Any] = result[-1]
        info.setdefault("final_info", {})  # The info of a game that ended is the next game's.
        return result

    def render(self) -> Any:
        return tuple(self._frames)


class AtariBatch(VectorBatch):
    """The game that an id such as `ALE/Pong-v5` names."""

    def make(self, lanes: int) -> Games:
        game = sources.find_spec(str(self.settings.id)).kwargs["game"]
        render_mode = self.kwargs.get("render_mode")
        return Games(game, lanes, render_mode, **self.protocol)

    def info(self) -> EnvInfo:
        self.make_room(1)
        steps = -(-self.protocol["max_num_frames_per_episode"] // self.protocol["frameskip"])
        space, actions = self.env.single_observation_space, self.env.single_action_space
        return EnvInfo(space, actions, steps, batch_lanes=LANES)

    @functools.cached_property
    def protocol(self) -> dict[str, Any]:
        """The protocol, with the changes that the settings make."""
        own = {k: v for k, v in arguments.decode(self.kwargs).items() if k != "render_mode"}
        for key in sorted(own.keys() - PROTOCOL.keys()):
            raise InputError(
                f"env.kwargs.{key}: is no part of the Atari protocol. {suggest(key, PROTOCOL)} "
                f"For the bare emulator and its keys, use env=ale_py:{self.settings.id}."
            )
        protocol = PROTOCOL | own
        if self.settings.max_steps:
            protocol["max_num_frames_per_episode"] = self.settings.max_steps * protocol["frameskip"]
        return protocol
