"""The world model's vision: a variational autoencoder, compact or as in the paper."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.policies.specs import WorldModelSpec
from rlbench.policies.torch_network import seeded

ENCODER_CHANNELS = (32, 64, 128, 256)
DECODER_CHANNELS = (1024, 128, 64, 32)
DECODER_KERNELS = (5, 5, 6, 6)
DECODER_WIDTH = 256  # of the compact model
HIGHEST_LOG_VARIANCE = 6.0  # A rare, bright frame could otherwise make it overflow.


class VAE(nn.Module):
    """Works on flat frames of bytes, each pixel standardised over the training data."""

    pixel_mean: Tensor
    pixel_scale: Tensor

    def __init__(self, spec: WorldModelSpec) -> None:
        super().__init__()
        latent = spec["latent"]
        depth = spec["channels"]
        pixels = spec["frame_size"] ** 2 * depth
        self.register_buffer("pixel_mean", torch.zeros(pixels))
        self.register_buffer("pixel_scale", torch.ones(pixels))
        if spec["vision"] == "conv":
            features = 2 * 2 * ENCODER_CHANNELS[-1]
            self.encoder = _conv_encoder(depth)
            self.decoder = _conv_decoder(latent, depth)
        else:
            features = spec["encoder_width"]
            self.encoder = nn.Sequential(nn.Linear(pixels, features), nn.ReLU())
            self.decoder = nn.Sequential(
                nn.Linear(latent, DECODER_WIDTH), nn.ReLU(), nn.Linear(DECODER_WIDTH, pixels)
            )
        self.mean = nn.Linear(features, latent)
        self.log_variance = nn.Linear(features, latent)

    def standardise(self, frames: Tensor) -> Tensor:
        """Return flat frames whose pixels have the training data's mean and scale."""
        return (frames.flatten(1) - self.pixel_mean) * self.pixel_scale

    def encode(self, frames: Tensor) -> Tensor:
        """Return the mean of each frame's code."""
        z: Tensor = self.mean(self.encoder(self.standardise(frames)))
        return z

    def decode(self, z: Tensor) -> Tensor:
        """Return the flat frames of bytes that these codes stand for."""
        change = torch.where(self.pixel_scale > 0, self.decoder(z) / self.pixel_scale, 0)
        return (change + self.pixel_mean).clamp(0, 255).to(torch.uint8)

    def loss(self, frames: Tensor, noise: Tensor, kl_weight: float) -> tuple[Tensor, Tensor]:
        """Return the negative evidence lower bound, and the codes.

        Both terms of the bound are sums per frame, to stay in balance.
        """
        target = self.standardise(frames)
        features = self.encoder(target)
        mean = self.mean(features)
        log_variance = self.log_variance(features).clamp(max=HIGHEST_LOG_VARIANCE)
        guess = self.decoder(mean + noise * (0.5 * log_variance).exp())
        error = nn.functional.mse_loss(guess, target, reduction="sum")
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum()
        return 0.5 * (error + kl_weight * divergence) / len(frames), mean


class _Planes(nn.Module):
    """From flat 64x64 frames to (batch, channels, 64, 64), channels last in memory."""

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.reshape(len(pixels), 64, 64, -1).permute(0, 3, 1, 2)


class _Flat(nn.Module):
    """The inverse of `_Planes`, for planes of any size."""

    def forward(self, planes: Tensor) -> Tensor:
        return planes.permute(0, 2, 3, 1).flatten(1)


def _conv_encoder(depth: int) -> nn.Sequential:
    layers: list[nn.Module] = [_Planes()]
    for before, after in itertools.pairwise((depth, *ENCODER_CHANNELS)):
        layers += [nn.Conv2d(before, after, 4, stride=2), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, _Flat()).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _conv_decoder(latent: int, depth: int) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Linear(latent, 1024), nn.Unflatten(1, (1024, 1, 1))]
    sizes = itertools.pairwise((*DECODER_CHANNELS, depth))
    for (before, after), kernel in zip(sizes, DECODER_KERNELS, strict=True):
        layers += [nn.ConvTranspose2d(before, after, kernel, stride=2), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1], _Flat()).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def conv_encoder(spec: Any, arrays: dict[str, np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """Return an encoder on the spec's `device`, if it names one and this machine has it."""
    device = spec.get("device", "cpu") if torch.cuda.is_available() else "cpu"
    with seeded(0):
        vae = VAE(spec)
    del vae.decoder
    own = {name.removeprefix("vision."): a for name, a in arrays.items() if "vision." in name}
    vae.load_state_dict({name: torch.tensor(array) for name, array in own.items()}, strict=False)
    vae.to(device)

    def encode(frames: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return vae.encode(torch.from_numpy(frames).to(device)).cpu().numpy()

    return encode
