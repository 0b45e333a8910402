"""Training vision and memory on collected episodes, in stages that can be saved at any update."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbench import seeding
from rlbench.algos import learning
from rlbench.algos.algorithm import Context
from rlbench.algos.world_models.slowness import slowest_feature
from rlbench.policies.settings import WorldModelSettings
from rlbench.policies.specs import WorldModelSpec
from rlbench.policies.torch_network import export_weights, load_weights, seeded
from rlbench.policies.world_model.mdn_rnn import MDNRNN
from rlbench.policies.world_model.vae import VAE

FRAME_BATCH = {"dense": 128, "conv": 32}
SEQUENCE_BATCH = 32
SEQUENCE_LENGTH = 32
WARM_UP = 20  # updates over which the learning rate rises
LOSS_SMOOTHING = 0.05  # the weight of each update in a reported loss
SLOW_STEPS = 12  # over which the slowest feature changes least
CHUNK = 256  # frames encoded at once


class Fitting:
    """One training of the VAE and then of the MDN-RNN, on one set of episodes."""

    def __init__(
        self,
        context: Context,
        spec: WorldModelSpec,
        data: dict[str, np.ndarray],
        number: int,
        previous: dict[str, np.ndarray],
    ) -> None:
        """`number` counts the run's fits. Training goes on from the `previous` arrays, if any."""
        self.context = context
        self.data = data
        self.number = number
        self.model: WorldModelSettings = context.setup.model
        with seeded(seeding.derive(context.setup.seed, "world model")):
            self.vision = VAE(spec).to(context.setup.device)
            self.memory = MDNRNN(spec).to(context.setup.device) if spec["memory"] else None
            heads = nn.ModuleDict(self._heads(spec)).to(context.setup.device)
        self.modules = nn.ModuleDict({"vision": self.vision})
        if self.memory:
            self.modules["memory"] = self.memory
        self.optimisers = {
            name: learning.adam(module.parameters(), self.model.learning_rate)
            for name, module in self.modules.items()
        }
        self.updates = dict.fromkeys(self.modules, 0)
        for name, head in heads.items():
            self.modules[name] = head
            self.optimisers["memory"].add_param_group({"params": head.parameters()})
        if previous:
            load_weights(self.modules, self.arrays() | previous)
        self.losses: dict[str, float] = {}
        self.lengths = np.ceil(data["lengths"] / self.model.action_repeat).astype(int)  # in rows
        self.ends = np.cumsum(self.lengths)
        self.actions = self._tensor(data["actions"])
        coming = data["coming_rewards"]
        self.coming_rewards = ((coming - coming.mean()) / max(coming.std(), 1e-6)).clip(-3, 3)
        self.slowest = np.zeros_like(coming)
        if self.model.slow_weight:
            lag = math.ceil(SLOW_STEPS / self.model.action_repeat)
            self.slowest = slowest_feature(data["frames"], self.lengths, lag).clip(-5, 5)

    def run(self) -> np.ndarray:
        """Train both parts, and return the controller's features at every step of the data."""
        self._prepare_vision()
        self._train("vision", self.model.vision_updates, self._vision_loss)
        self.z = self._encode_all()
        if self.memory:
            self._prepare_memory()
            self._train("memory", self.model.memory_updates, self._memory_loss)
        return self._codes_and_hidden_states()

    def features(self) -> np.ndarray:
        """Return the controller's features at every step of the data, with no training."""
        self.z = self._encode_all()
        return self._codes_and_hidden_states()

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the weights, as a policy holds them."""
        return export_weights(self.modules)

    def state(self) -> dict[str, Any]:
        return {
            "weights": self.arrays(),
            "optimisers": {name: learning.moments_of(own) for name, own in self.optimisers.items()},
            "updates": dict(self.updates),
            "losses": dict(self.losses),
        }

    def restore(self, state: dict[str, Any]) -> None:
        load_weights(self.modules, state["weights"])
        for name, optimiser in self.optimisers.items():
            learning.load_moments(optimiser, state["optimisers"][name])
        self.updates = dict(state["updates"])
        self.losses = dict(state["losses"])

    def _heads(self, spec: WorldModelSpec) -> dict[str, nn.Module]:
        """Return more modules, which are trained with the memory."""
        return {}

    def _prepare_vision(self) -> None:
        """Standardise each pixel, by a sample of the frames."""
        frames = self.data["frames"]
        sample = self._tensor(frames[:: max(1, len(frames) // 4096)]).flatten(1).float()
        _standardise(sample, self.vision.pixel_mean, self.vision.pixel_scale, floor=0.5)
        if self.model.weigh_pixels_alike:
            self.vision.pixel_scale.fill_(self.vision.pixel_scale.pow(-2).mean().rsqrt().item())
        if self.model.ignore_still_pixels:
            self.vision.pixel_scale *= (sample != sample[0]).any(dim=0)

    def _prepare_memory(self) -> None:
        assert self.memory
        inputs = torch.cat([self.z, self.actions], dim=1)
        _standardise(inputs, self.memory.input_mean, self.memory.input_scale, floor=0.3)

    def _train(self, part: str, total: int, loss: Callable[[np.random.Generator], Tensor]) -> None:
        optimiser = self.optimisers[part]
        while (update := self.updates[part]) < total:
            self.context.pause(f"training {part}", update / total)
            rising = (update + 1) / WARM_UP
            falling = 2 * (1 - update / total)  # over the second half
            rate = self.model.learning_rate * min(1.0, rising, falling)
            for group in optimiser.param_groups:
                group["lr"] = rate
            value = loss(seeding.generator(self.context.setup.seed, part, self.number, update))
            learning.descend(optimiser, value, max_norm=1.0 if part == "memory" else None)
            learning.check_finite(value.item(), "model.learning_rate")
            smoothed = self.losses.get(part, value.item())
            self.losses[part] = smoothed + LOSS_SMOOTHING * (value.item() - smoothed)
            self.updates[part] += 1

    def _vision_loss(self, rng: np.random.Generator) -> Tensor:
        rows = rng.integers(self.ends[-1], size=FRAME_BATCH[self.model.vision])
        noise = rng.standard_normal((len(rows), self.model.latent), dtype=np.float32)
        frames = self._tensor(self.data["frames"][rows])
        loss, mean = self.vision.loss(frames, self._tensor(noise), self.model.kl_weight)
        for weight, latent, targets in (
            (self.model.reward_weight, mean[:, 0], self.coming_rewards),
            (self.model.slow_weight, mean[:, -1], self.slowest),
        ):
            loss = loss + 0.5 * weight * (latent - self._tensor(targets[rows])).square().mean()
        return loss

    def _memory_loss(self, rng: np.random.Generator) -> Tensor:
        assert self.memory
        rows, valid = self._sequences(rng)
        return self.memory.loss(self.z[rows], self.actions[rows], valid)

    def _sequences(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Draw the rows of a batch of sequences, and mark those before their episode's end."""
        first = rng.integers(self.ends[-1], size=SEQUENCE_BATCH)
        end = self.ends[np.searchsorted(self.ends, first, side="right")][:, None]
        rows = first[:, None] + np.arange(SEQUENCE_LENGTH)
        return self._tensor(np.minimum(rows, end - 1)), self._tensor(rows < end)

    @torch.no_grad()
    def _encode_all(self) -> Tensor:
        frames = self.data["frames"]
        codes = []
        for start in range(0, len(frames), CHUNK):
            self.context.pause("encoding frames", start / len(frames))
            codes.append(self.vision.encode(self._tensor(frames[start : start + CHUNK])))
        return torch.cat(codes)

    @torch.no_grad()
    def _codes_and_hidden_states(self) -> np.ndarray:
        """Return z at each step, and beside it any hidden state from before that step."""
        if self.memory is None:
            return self.z.cpu().numpy()
        hidden = self.z.new_zeros(len(self.z), self.model.memory)
        for start, end in zip(self.ends - self.lengths, self.ends, strict=True):
            states, _ = self.memory(self.z[None, start:end], self.actions[None, start:end])
            hidden[start + 1 : end] = states[0, :-1]
        return torch.cat([self.z, hidden], dim=1).cpu().numpy()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.context.setup.device)


def _standardise(rows: Tensor, mean: Tensor, scale: Tensor, floor: float) -> None:
    """A column that varies less than `floor` times the average is scaled as if it did not."""
    std = rows.std(dim=0, correction=0)
    mean.copy_(rows.mean(dim=0))
    scale.copy_(1 / std.clamp(min=max(floor * std.mean().item(), 1e-3)))
