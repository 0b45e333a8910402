"""PPO's updates without autograd, and without Python between minibatches.

A test holds them equal to those that `PPO.loss` gives.
"""

from typing import Any, NamedTuple

import numpy as np

from rlbench.algos.gradient.twin import Twin
from rlbench.algos.on_policy import ppo_kernels
from rlbench.algos.on_policy.ppo_kernels import LOGGED, Descent, Objective, Steps
from rlbench.kernels.backprop import CHUNK
from rlbench.policies.distributions import Bernoullis, Categoricals, Gaussian

# A call of a kernel takes about this many weights times rows, which is a few milliseconds' work.
WORK_PER_CALL = 2**26

DISTRIBUTIONS = {
    Gaussian: ppo_kernels.GAUSSIAN,
    Categoricals: ppo_kernels.CATEGORICALS,
    Bernoullis: ppo_kernels.BERNOULLIS,
}


class Gradients(NamedTuple):
    """A loss's gradient in the actor's outputs, the log deviations and the critic's values."""

    outputs: np.ndarray
    log_std: np.ndarray
    values: np.ndarray


class Pass(NamedTuple):
    """What a forward pass over one minibatch gives."""

    loss: float
    outputs: np.ndarray
    gradients: Gradients


class CompiledPPO(Twin):
    """Stands in for the loss where the actor and the critic are perceptrons on the CPU."""

    STANDS_FOR = ("loss", "outputs_and_values")
    TESTED = ("a9df3f76cd2e",)

    def __init__(self, learner: Any) -> None:
        super().__init__(learner)
        self.actor = learner.networks.on_arrays(learner.actor)
        self.critic = learner.networks.on_arrays(learner.critic)
        self.log_std = learner.networks.on_arrays(learner.log_std)
        self._gradient = learner.networks.gradient.numpy()
        self._objective = self._objective_for(CHUNK)
        self._minibatches = 0  # in the objective's sums
        self.rows_per_call = max(WORK_PER_CALL // len(learner.networks.weights), 1)

    def values(self, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the critic's value of these rows of inputs."""
        self.critic.make_room(CHUNK)
        return ppo_kernels.critic_values(self.critic.network(), inputs, rows)

    def descent(self, actor_rate: float, critic_rate: float) -> Descent:
        """Return how `descend` is to move the weights at these learning rates."""
        actor_adam, critic_adam = self.learner.networks.adams
        return Descent(
            gradient=self._gradient,
            actor_adam=actor_adam.arrays,
            critic_adam=critic_adam.arrays,
            actor_rate=float(actor_rate),
            critic_rate=float(critic_rate),
            max_norm=float(self.learner.settings.max_gradient_norm),
        )

    def descend(
        self,
        descent: Descent,
        inputs: np.ndarray,
        input_rows: np.ndarray,
        steps: Steps,
        step_rows: np.ndarray,
        edges: np.ndarray,
    ) -> float:
        """Make an update for the rows between each two edges.

        Return the length of the last gradient before it was clipped.
        """
        self._minibatches += len(edges) - 1
        self.actor.make_room(CHUNK)
        self.critic.make_room(CHUNK)
        networks = self.actor.network(), self.critic.network()
        return ppo_kernels.descend(
            *networks, self._objective, descent, inputs, input_rows, steps, step_rows, edges
        )

    def log(self) -> None:
        """Log what `loss` logs, as means over the updates since the last call."""
        sums = self._objective.sums
        for name, total in zip(LOGGED, sums.tolist(), strict=True):
            self.learner.log(name, total / self._minibatches)
        sums.fill(0)
        self._minibatches = 0

    def forward(self, inputs: np.ndarray, steps: Steps) -> Pass:
        """Run the networks and the loss on one minibatch, and log what `loss` logs."""
        outputs = self.actor(inputs).copy()
        self.critic(inputs)
        if self._objective.scratch.shape[1] < len(inputs):
            self._objective = self._objective_for(len(inputs))
        self.log_std.gradient.fill(0)
        ppo_kernels.both_deltas(self.actor.network(), self.critic.network(), self._objective, steps)
        gradients = self.actor.output_deltas, self.log_std.gradient, self.critic.output_deltas

        settings = self.learner.settings
        policy_loss, value_loss, entropy, *_ = self._objective.sums.tolist()
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
        self._minibatches = 1
        self.log()
        return Pass(loss, outputs, Gradients(*(own.copy() for own in gradients)))

    def backward(self, gradients: Gradients) -> None:
        """Set the networks' gradient from those in what they gave in the last `forward`."""
        self.actor.backward(gradients.outputs)
        self.log_std.gradient[:] = gradients.log_std
        self.critic.backward(gradients.values)

    def _objective_for(self, rows: int) -> Objective:
        settings = self.learner.settings
        distribution = self.learner.distribution
        parts = distribution.parts if isinstance(distribution, Categoricals) else []
        return Objective(
            distribution=DISTRIBUTIONS[type(distribution)],
            edges=np.array([0, *(part.stop for part in parts)]),
            log_std=self.log_std.values,
            log_std_gradient=self.log_std.gradient,
            clip=float(settings.clip),
            value_weight=float(settings.value_weight),
            entropy_weight=float(settings.entropy_weight),
            scratch=np.zeros((self.actor.widths[-1] + 1, rows), np.float32),
            sums=np.zeros(len(LOGGED)),
        )


def kernel_steps(
    actions: np.ndarray,
    log_probs: np.ndarray,
    advantages: np.ndarray,
    returns: np.ndarray,
    allowed: np.ndarray | None = None,
) -> Steps:
    """Return these columns of a `Minibatch` in the types that the kernels read."""
    numbers = (actions, log_probs, advantages, returns)
    masks = np.zeros((len(actions), 0), bool) if allowed is None else allowed
    columns = [np.ascontiguousarray(own, np.float32) for own in numbers]
    return Steps._make([*columns, np.ascontiguousarray(masks, bool)])
