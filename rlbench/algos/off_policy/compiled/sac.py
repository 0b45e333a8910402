"""SAC's updates without autograd, and without Python between them."""

from typing import Any

import numpy as np

from rlbench.algos.gradient.twin import Twin
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.compiled import sac_kernels
from rlbench.algos.off_policy.compiled.sac_kernels import Draws, Rows, Rules
from rlbench.kernels.backprop import CHUNK


class CompiledSAC(Twin):
    """For an actor and two critics. It stands in for `SAC.update` as a whole."""

    STANDS_FOR = (
        *("target", "critic_loss", "actor_loss", "sample", "_critic_losses", "head.loss"),
        *("update", "_update_critics", "_update_actor", "_update_temperature", "temperature"),
        "_rate",
    )
    TESTED = ("4c3c82aa9b6a",)

    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        networks = learner.networks
        self.actor = networks.on_arrays(learner.actor)
        self.actor.make_room(CHUNK)
        self.critics = []
        self.target_critics = []
        for module in learner.critics:
            critic = networks.on_arrays(module)
            critic.make_room(CHUNK, wanted_inputs=learner.distribution.size)
            self.critics.append(critic)
            # A target works in its critic's memory, so that all of it stays in the cache.
            target_weights = networks.on_arrays(module, target=True).weights
            self.target_critics.append(critic.on_weights(target_weights))
        self.adams = tuple(adam.arrays for adam in networks.adams)
        self.averaged = networks.target_weights.numpy(), networks.weights.numpy()
        actions, spreads = np.zeros((2, learner.distribution.size, CHUNK), np.float32)
        self.draws = Draws(actions, spreads, np.zeros(CHUNK, np.float32))

    def update_in_turn(self, batch: Batch[np.ndarray], count: int) -> Fit:
        """Do what `ReplayLearner.update_in_turn` does, in one call of a kernel."""
        learner = self.learner
        settings = learner.settings
        size = len(batch.inputs) // count
        actions = learner.distribution.size
        rows = Rows._make(
            np.ascontiguousarray(own, np.float32) for own in batch[: len(Rows._fields)]
        )
        numbers = range(learner.updates + 1, learner.updates + count + 1)
        rules = Rules(
            rate=float(settings.learning_rate),
            tau=float(settings.tau),
            learn_temperature=settings.learn_temperature,
            temperature=float(settings.temperature),
            target_entropy=float(settings.target_entropy * actions),
        )
        fit = np.empty((2, size), np.float32)
        learner.entropy = sac_kernels.update(
            self.actor.network(),
            tuple(critic.network() for critic in self.critics),
            tuple(critic.network() for critic in self.target_critics),
            self.adams,
            self.averaged,
            rows,
            learner.gaussian((count, 2, size, actions)),
            np.array([learner.fine_tuning.release(number) for number in numbers]),
            rules,
            self.draws,
            fit,
        )
        learner.updates += count
        return Fit.of(*fit)
