"""What a world model sees and imagines: `reconstructions.png` and `dream.gif`."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn

from rlbench import seeding
from rlbench.algos import learning
from rlbench.media import video
from rlbench.policies.frames import reduce_frames
from rlbench.policies.mdn_rnn import MDNRNN
from rlbench.policies.policy import PolicyData
from rlbench.policies.torch_network import seeded
from rlbench.policies.vae import VAE
from rlbench.rollout.play import UNSHAPED, play
from rlbench.rollout.recorder import Recorder
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import Job

REAL_STEPS, WAKING_STEPS, DREAM_STEPS = 400, 80, 200
EXAMPLES, SIDE = 8, 128
TEMPERATURE = 0.5  # scales the deviation of each sampled code


@torch.no_grad()
def draw(folder: RunFolder, job: Job, data: PolicyData) -> None:
    with seeded(0):
        modules = nn.ModuleDict({"vision": VAE(data.spec)})
        if data.spec["memory"]:
            modules["memory"] = MDNRNN(data.spec)
    learning.load(modules, data.arrays)
    vision: Any = modules["vision"]
    policy = data.build()
    recorder = Recorder(
        lambda seen, *_: (
            {"frames": reduce_frames(seen, policy.view)} if policy.repeater.decided else None
        )
    )
    seeds = seeding.validation_seeds(job.settings.seed, 1)
    play(job.settings.env, policy, seeds, None, UNSHAPED._replace(max_steps=REAL_STEPS), recorder)
    frames = recorder.steps()["frames"]

    def decode(z: torch.Tensor) -> np.ndarray:
        return np.asarray(vision.decode(z).numpy().reshape(-1, *frames.shape[1:]))

    examples = frames[np.linspace(len(frames) // 6, len(frames) - 1, EXAMPLES).astype(int)]
    rebuilt = decode(vision.encode(torch.from_numpy(examples)))
    sheet = np.vstack([np.hstack(list(examples)), np.hstack(list(rebuilt))])
    _enlarged(sheet, SIDE // policy.view.size).save(folder.path / "reconstructions.png")
    if data.spec["memory"]:
        waking = vision.encode(torch.from_numpy(frames[: WAKING_STEPS // policy.view.every + 1]))
        codes = _dream(modules["memory"], policy, waking, seeding.generator(0, "dream"))
        pictures = [_enlarged(frame, 2 * SIDE // policy.view.size) for frame in decode(codes)]
        video.write(folder.path / "dream.gif", pictures, 25)


def _dream(memory: Any, policy: Any, waking: torch.Tensor, rng: np.random.Generator) -> Any:
    """The controller plays inside the MDN-RNN, after some real codes to fill its memory."""
    lane, codes, z = np.zeros(1, dtype=np.int64), [], waking[:1]
    policy.start(lane)
    for step in range(1, len(waking) + DREAM_STEPS):
        policy.remember(policy.to_actions(policy.control(z.numpy(), lane)), lane)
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
