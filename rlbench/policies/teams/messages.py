"""What an agent sends: one class for each value of `algo.message`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rlbench.policies.specs import TeamSpec

Generator = np.random.Generator | None  # there is one in training, and none for a score
PickSymbols = Callable[[Tensor], Tensor]  # from the symbols' Q-values to one symbol each


class Heads(NamedTuple):
    """An agent's outputs. Those that it lacks have no columns."""

    values: Tensor  # Q of each action
    logits: Tensor  # of the actor
    speech: Tensor  # a learned message before the DRU, or the Q of each symbol
    gate: Tensor  # in (0, 1)


class Silence:
    """No message. It is also the base of the other kinds."""

    size = 0  # of a message
    speech_size = 0  # of the head that writes it
    symbols = 0  # that it chooses from

    def __init__(self, spec: TeamSpec) -> None:
        self.dru_sigma = spec["dru_sigma"]

    def write(
        self, heads: Heads, pick: PickSymbols, rng: Generator
    ) -> tuple[Tensor, Tensor | None]:
        """The messages, and the symbols behind them if there are any."""
        return heads.speech, None


class Learned(Silence):
    """DIAL's real-valued message, through which a receiver's gradient reaches the sender."""

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__(spec)
        self.size = self.speech_size = spec["message_size"]

    def write(self, heads: Heads, pick: PickSymbols, rng: Generator) -> tuple[Tensor, None]:
        if self.dru_sigma is None:
            return heads.speech.tanh(), None
        return dru(heads.speech, self.dru_sigma, rng), None


def dru(speech: Tensor, sigma: float, rng: Generator) -> Tensor:
    """The discretise/regularise unit: a noisy sigmoid in training, and a bit for a score.

    Bits come out as -1 and 1, so that silence is neither.
    """
    if rng is None:
        return torch.where(speech > 0, 1.0, -1.0)
    noise = torch.from_numpy(rng.standard_normal(speech.shape, dtype=np.float32))
    return 2 * torch.sigmoid(speech + sigma * noise.to(speech.device)) - 1


class Symbols(Silence):
    """RIAL's message: a symbol that is chosen like an action, and sent one-hot."""

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__(spec)
        self.size = self.speech_size = self.symbols = spec["message_size"]

    def write(self, heads: Heads, pick: PickSymbols, rng: Generator) -> tuple[Tensor, Tensor]:
        symbols = pick(heads.speech)
        return nn.functional.one_hot(symbols, self.size).float(), symbols


class QValues(Silence):
    """The sender's own action values, which no receiver's gradient changes."""

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__(spec)
        self.size = spec["actions"]

    def write(self, heads: Heads, pick: PickSymbols, rng: Generator) -> tuple[Tensor, None]:
        return heads.values.detach(), None


KINDS = {"none": Silence, "learned": Learned, "discrete": Symbols, "q_values": QValues}
