"""What a world model sees and imagines: `reconstructions.png` and `dream.gif`."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from rlbench import seeding
from rlbench.algos.algorithm import Setup
from rlbench.envs.batch import EnvFactory
from rlbench.envs.factory import env_factory
from rlbench.media import video
from rlbench.policies.policy import PolicyData
from rlbench.policies.torch_network import load_weights, seeded
from rlbench.policies.world_model.frames import reduce_frames
from rlbench.policies.world_model.imagination import Imagination
from rlbench.policies.world_model.vae import VAE
from rlbench.rollout.play import play
from rlbench.rollout.shaping import UNSHAPED

REAL_STEPS = 400  # that are played, at most
WAKING_STEPS = 80  # of those, which set the memory before the dream
DREAM_STEPS = 200
EXAMPLES = 8  # frames beside their reconstructions
SIDE = 128  # pixels of each
CALM = 0.3  # the temperature for a model that was not trained to dream


@torch.no_grad()
def draw(folder: Path, setup: Setup, data: PolicyData) -> None:
    """Write the reconstructions, and the dream if the model has a memory."""
    spec: Any = data.spec
    with seeded(0):
        vision = VAE(spec)
    load_weights(vision, data.arrays, "vision.")
    policy = data.build()
    frames = _real_frames(env_factory(setup.env), policy, setup.seed)

    def decode(z: torch.Tensor) -> np.ndarray:
        return np.asarray(vision.decode(z).numpy().reshape(-1, *frames.shape[1:]))

    examples = frames[np.linspace(len(frames) // 6, len(frames) - 1, EXAMPLES).astype(int)]
    rebuilt = decode(vision.encode(torch.from_numpy(examples)))
    sheet = np.vstack([np.hstack(list(examples)), np.hstack(list(rebuilt))])
    _enlarged(sheet, SIDE // policy.view.size).save(folder / "reconstructions.png")
    if spec["memory"]:
        waking = vision.encode(torch.from_numpy(frames[: WAKING_STEPS // policy.view.every + 1]))
        temperature = setup.model.temperature if setup.model.dream else CALM
        imagination = Imagination(data.arrays, temperature, lanes=1)
        codes = torch.from_numpy(_dream(imagination, policy, waking.numpy()))
        pictures = [_enlarged(frame, 2 * SIDE // policy.view.size) for frame in decode(codes)]
        video.write(folder / "dream.gif", pictures, 25)


def _real_frames(env: EnvFactory, policy: Any, seed: int) -> np.ndarray:
    """Return the frames that the policy looks at, in the run's first validation episode."""
    frames = []
    steps = itertools.count()

    def keep(_: np.ndarray, seen: np.ndarray, *__: Any) -> None:
        if next(steps) % policy.view.every == 0:
            frames.append(reduce_frames(seen, policy.view))

    seeds = seeding.validation_seeds(seed, 1)
    play(env, policy, seeds, None, UNSHAPED._replace(max_steps=REAL_STEPS), keep)
    return np.concatenate(frames)


def _dream(imagination: Imagination, policy: Any, waking: np.ndarray) -> np.ndarray:
    """Return the codes of the controller's play inside the MDN-RNN, after some real ones."""
    lane = np.zeros(1, dtype=np.int64)
    codes = []
    z = waking[:1]
    policy.start(lane)
    imagination.seed(lane, lane)
    for step in range(1, len(waking) + DREAM_STEPS):
        policy.recur(policy.to_actions(policy.control(z, lane)), lane)
        if step < len(waking):
            z = waking[step : step + 1]
        else:
            codes.append(z := imagination.next_codes(z, policy.lstm.h, lane))
    return np.concatenate(codes)


def _enlarged(pixels: np.ndarray, zoom: int) -> Image.Image:
    pixels = pixels.repeat(max(zoom, 1), axis=0).repeat(max(zoom, 1), axis=1)
    return Image.fromarray(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0])
