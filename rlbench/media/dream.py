"""What a world model sees and imagines: `reconstructions.png` and `dream.gif`."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn

from rlbench import seeding
from rlbench.envs.batch import EnvFactory
from rlbench.media import video
from rlbench.policies.policy import PolicyData
from rlbench.policies.torch_network import load_weights, seeded
from rlbench.policies.world_model.frames import reduce_frames
from rlbench.policies.world_model.mdn_rnn import MDNRNN
from rlbench.policies.world_model.vae import VAE
from rlbench.rollout.play import play
from rlbench.rollout.shaping import UNSHAPED

REAL_STEPS, WAKING_STEPS, DREAM_STEPS = 400, 80, 200
EXAMPLES, SIDE = 8, 128
TEMPERATURE = 0.5  # scales the deviation of each sampled code


@torch.no_grad()
def draw(folder: Path, env: EnvFactory, data: PolicyData, seed: int) -> None:
    spec: Any = data.spec
    with seeded(0):
        modules = nn.ModuleDict({"vision": VAE(spec)})
        if spec["memory"]:
            modules["memory"] = MDNRNN(spec)
    load_weights(modules, data.arrays)
    vision: Any = modules["vision"]
    policy = data.build()
    frames = _real_frames(env, policy, seed)

    def decode(z: torch.Tensor) -> np.ndarray:
        return np.asarray(vision.decode(z).numpy().reshape(-1, *frames.shape[1:]))

    examples = frames[np.linspace(len(frames) // 6, len(frames) - 1, EXAMPLES).astype(int)]
    rebuilt = decode(vision.encode(torch.from_numpy(examples)))
    sheet = np.vstack([np.hstack(list(examples)), np.hstack(list(rebuilt))])
    _enlarged(sheet, SIDE // policy.view.size).save(folder / "reconstructions.png")
    if spec["memory"]:
        waking = vision.encode(torch.from_numpy(frames[: WAKING_STEPS // policy.view.every + 1]))
        codes = _dream(modules["memory"], policy, waking, seeding.generator(0, "dream"))
        pictures = [_enlarged(frame, 2 * SIDE // policy.view.size) for frame in decode(codes)]
        video.write(folder / "dream.gif", pictures, 25)


def _real_frames(env: EnvFactory, policy: Any, seed: int) -> np.ndarray:
    """Those that the policy looks at, in the run's first validation episode."""
    frames, steps = [], itertools.count()

    def keep(_: np.ndarray, seen: np.ndarray, *__: Any) -> None:
        if next(steps) % policy.view.every == 0:
            frames.append(reduce_frames(seen, policy.view))

    seeds = seeding.validation_seeds(seed, 1)
    play(env, policy, seeds, None, UNSHAPED._replace(max_steps=REAL_STEPS), keep)
    return np.concatenate(frames)


def _dream(memory: Any, policy: Any, waking: torch.Tensor, rng: np.random.Generator) -> Any:
    """The controller plays inside the MDN-RNN, after some real codes to set its state."""
    lane, codes, z = np.zeros(1, dtype=np.int64), [], waking[:1]
    policy.start(lane)
    for step in range(1, len(waking) + DREAM_STEPS):
        policy.recur(policy.to_actions(policy.control(z.numpy(), lane)), lane)
        if step < len(waking):
            z = waking[step : step + 1]
            continue
        log_weights, means, log_std = memory.mixture(z, torch.from_numpy(policy.memory.h))
        choice = (log_weights + torch.from_numpy(rng.gumbel(size=means.shape))).argmax(1, True)
        noise = torch.from_numpy(rng.standard_normal(z.shape, dtype=np.float32))
        z = (
            means.gather(1, choice)[:, 0]
            + TEMPERATURE * noise * log_std.gather(1, choice)[:, 0].exp()
        )
        codes.append(z)
    return torch.cat(codes)


def _enlarged(pixels: np.ndarray, zoom: int) -> Image.Image:
    pixels = pixels.repeat(max(zoom, 1), axis=0).repeat(max(zoom, 1), axis=1)
    return Image.fromarray(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0])
