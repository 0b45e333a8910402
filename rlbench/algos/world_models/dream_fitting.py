"""Fitting a world model that is to be played in."""

import numpy as np
from torch import Tensor, nn

from rlbench import seeding
from rlbench.algos.world_models.fitting import Fitting
from rlbench.policies.specs import WorldModelSpec
from rlbench.policies.world_model.layers import Arrays, Memory
from rlbench.policies.world_model.mdn_rnn import Outcome

# Against the surprise at one latent. Surprise alone neglects the moments that are hard to foretell,
# such as a skid, by widening its deviations there. So the mean's squared error counts too.
OUTCOME_WEIGHT = 2.0
ERROR_WEIGHT = 8.0
STARTS = 1024
BURN_IN = 64  # real steps that the memory is shown before a start, at most


class DreamFitting(Fitting):
    """Memory also learns rewards and ends, and to get the next code's mean right."""

    def starts(self) -> Arrays:
        """Return real moments for dreams to begin at. Whole episodes begin where real ones did."""
        firsts = self.ends - self.lengths
        z = self.z.cpu().numpy()
        rng = seeding.generator(self.context.setup.seed, "starts", self.number)
        rows = rng.choice(len(z) if self.model.dream_length else firsts, STARTS)
        ages = rows - firsts[np.searchsorted(self.ends, rows, side="right")]
        memory = Memory(self.arrays())
        memory.start(STARTS)
        for back in range(min(BURN_IN, ages.max()), 0, -1):
            lanes = np.flatnonzero(ages >= back)
            memory.step(z[rows[lanes] - back], self.data["actions"][rows[lanes] - back], lanes)
        return {"z": z[rows], "h": memory.h, "c": memory.c}

    def _heads(self, spec: WorldModelSpec) -> dict[str, nn.Module]:
        self.outcome = Outcome(spec["memory"])
        return {"outcome": self.outcome}

    def _prepare_memory(self) -> None:
        super()._prepare_memory()
        self.rewards = self._tensor(self.data["rewards"]).float()
        self.ended = self._tensor(self.data["ended"]).float()
        self.outcome.reward_mean.fill_(self.rewards.mean().item())
        self.outcome.reward_scale.fill_(1 / (self.rewards.square().mean().sqrt().item() or 1))
        self.usual_change = self.z.diff(dim=0, prepend=self.z[:1]).square().mean().item() or 1

    def _memory_loss(self, rng: np.random.Generator) -> Tensor:
        assert self.memory
        rows, valid = self._sequences(rng)
        z = self.z[rows]
        hidden, _ = self.memory(z, self.actions[rows])
        mixture = self.memory.mixture(z[:, :-1], hidden[:, :-1])
        error = mixture.squared_error(z[:, 1:], valid[:, 1:]) / self.usual_change
        outcome = self.outcome.loss(hidden, self.rewards[rows], self.ended[rows], valid)
        surprise = mixture.surprise(z[:, 1:], valid[:, 1:])
        return surprise + ERROR_WEIGHT * error + OUTCOME_WEIGHT * outcome
