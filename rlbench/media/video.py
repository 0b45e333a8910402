"""Videos of episodes, as GIF or MP4."""

import contextlib
import dataclasses
import itertools
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Step
from rlbench.envs.factory import build_env
from rlbench.envs.native.team_base import NativeTeamEnv
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.policies.policy import Decision, PolicyData
from rlbench.rollout.adaptation import as_scored
from rlbench.rollout.play import play_on
from rlbench.rollout.shaping import UNSHAPED

RUN_VIDEO = "video.mp4"  # in a run folder, for a logger that wants one
SUFFIXES = (".gif", ".mp4")
MAX_STEPS = 2000
GIF_WIDTH = 400  # at most, in pixels
GIF_RATE = 25  # at most, in frames per second
MIN_WIDTH = 256


class Clip(NamedTuple):
    """The most that a video may have."""

    seconds: float = math.inf
    width: float = math.inf  # in pixels
    rate: float = math.inf  # frames per second


WHOLE = Clip()


def check_path(path: Path) -> None:
    """Refuse a file name of a format that cannot be written."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"--video: {path} must end in {' or '.join(SUFFIXES)}.")


def film(env: EnvSettings, data: PolicyData, seed: int, path: Path, clip: Clip = WHOLE) -> None:
    """Play one episode and write it to `path`. No display is needed."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    [data] = as_scored(env, data, np.array([seed]))
    env = dataclasses.replace(env, backend=env.api, kwargs=env.variants[seed % len(env.variants)])
    simulator = _renderable(dataclasses.replace(env, tasks=[], reuse=False))
    rate = getattr(simulator.envs[0], "metadata", {}).get("render_fps") or 10
    stride = max(math.ceil(rate / clip.rate), 1)
    policy = data.build()
    frames = []
    steps = itertools.count()

    def observer(_: np.ndarray, observations: Batch, __: Decision, step: Step) -> None:
        if next(steps) % stride:
            return
        if isinstance(native := getattr(simulator.envs[0], "native", None), NativeTeamEnv):
            native.loudness = policy.loudness()
        frame = simulator.render() if simulator.can_render else None
        if frame is None:
            if not spaces.is_image(simulator.info().observation_space):
                raise InputError(
                    f"--video: {env.name} draws no picture. It needs render_mode='rgb_array'."
                )
            frame = observations[0]
        frames.append(_captioned(_picture(frame, path, clip), policy.captions()))

    with contextlib.closing(simulator):
        shaping = UNSHAPED._replace(max_steps=min(MAX_STEPS, clip.seconds * rate))
        play_on(simulator, policy, np.array([seed]), np.zeros(1, dtype=np.int64), shaping, observer)
    write(path, frames, rate / stride)


def _renderable(env: EnvSettings) -> Any:
    drawing = dataclasses.replace(env, kwargs=env.kwargs | {"render_mode": "rgb_array"})
    simulator: Any = build_env(drawing)
    try:
        simulator.info()
        simulator.can_render = True
    except (InputError, TypeError):  # its constructor takes no render_mode
        simulator = build_env(env)
        simulator.info()
        simulator.can_render = False
    return simulator


def _picture(frame: np.ndarray, path: Path, clip: Clip) -> Image.Image:
    frame = np.asarray(frame, dtype=np.uint8).reshape(*frame.shape[:2], -1)
    image = Image.fromarray(frame[..., :3] if frame.shape[2] >= 3 else frame[..., 0]).convert("RGB")
    if image.width < MIN_WIDTH:
        zoom = -(-MIN_WIDTH // image.width)
        return image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)
    if path.suffix.lower() == ".gif":
        image.thumbnail((GIF_WIDTH, GIF_WIDTH))
    return image.reduce(max(math.ceil(image.width / clip.width), 1))


def _captioned(image: Image.Image, lines: list[str]) -> Image.Image:
    if not lines:
        return image
    canvas = Image.new("RGB", (image.width, image.height + 16 * len(lines) + 6), "white")
    canvas.paste(image)
    for index, line in enumerate(lines):
        ImageDraw.Draw(canvas).text((4, image.height + 3 + 16 * index), line, "black", font_size=12)
    return canvas


def write(path: Path, frames: list[Image.Image], rate: float) -> None:
    """Write frames as a GIF or an MP4, by the path's suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".gif":
        stride = int(np.ceil(rate / GIF_RATE))
        first, *rest = frames[::stride]
        delay = round(1000 * stride / rate)
        first.save(path, "GIF", save_all=True, append_images=rest, duration=delay, loop=0)
        return
    import imageio_ffmpeg

    writer = imageio_ffmpeg.write_frames(
        str(path.absolute()), frames[0].size, fps=rate, macro_block_size=2, ffmpeg_log_level="error"
    )
    with contextlib.closing(writer):
        writer.send(None)
        for frame in frames:
            writer.send(frame.tobytes())
