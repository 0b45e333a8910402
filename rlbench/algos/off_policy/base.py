"""The bases of the public learners from replay: how their losses become updates."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from rlbench import seeding
from rlbench.algos.algorithm import Setup
from rlbench.algos.gradient import modules
from rlbench.algos.gradient.explorer import Explorer
from rlbench.algos.gradient.fine_tuning import FineTuning
from rlbench.algos.gradient.learner import KEY, GradientLearner, check_loss
from rlbench.algos.gradient.model import Model
from rlbench.algos.gradient.weights import Adam, differentiate
from rlbench.algos.off_policy.batch import Batch, Fit
from rlbench.algos.off_policy.heads import Categorical, Scalar
from rlbench.algos.off_policy.settings import ActorCriticSettings, TransitionSettings
from rlbench.algos.off_policy.statistics import Statistics
from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData


class ReplayLearner(GradientLearner):
    """Networks that learn from batches of n-step transitions."""

    EXPLORER: ClassVar[type[Explorer]]

    settings: TransitionSettings
    rng: np.random.Generator  # of the update in progress

    def __init__(self, setup: Setup, settings: TransitionSettings) -> None:
        super().__init__(setup, settings)
        self.policy_model = Model(setup, self.extra_outputs(setup, settings))
        self.fine_tuning = FineTuning(settings.hold_updates if setup.model.init_from else 0)
        self.updates = 0  # so far, the one in progress included
        self._initialiser = modules.uniform(seeding.generator(setup.seed, "weights"))
        self._torch_seed = seeding.derive(setup.seed, "updates in torch")
        self._fitted: tuple[Batch[Tensor], Fit] | None = None
        self._critics_own: set[int] = set()  # the `added_adams` that the critics' loss has reached

    @classmethod
    def check(cls, setup: Setup, settings: Any) -> None:
        """Refuse what cannot work, before anything is trained or written."""
        Model(setup, cls.extra_outputs(setup, settings))

    @classmethod
    def extra_outputs(cls, setup: Setup, settings: Any) -> int:
        """Return how many outputs the acting network has beyond one for each action."""
        return 0

    @abstractmethod
    def explorer_arguments(self, random_share: float, steps: int) -> tuple[float, ...]:
        """Return `EXPLORER`'s arguments, for at least this share of random actions."""

    def prepare(self, statistics: Statistics) -> None:
        """Get ready for updates, between which the statistics stay as they are."""

    @abstractmethod
    def update(self, batch: Batch[Any]) -> Fit:
        """Update the networks once. The batch holds arrays if there is a compiled twin."""

    def update_in_turn(self, batch: Batch[np.ndarray], count: int) -> Fit:
        """Make an update for each of so many equal parts of a batch. Return the last one's fit."""
        size = len(batch.inputs) // count
        for first in range(0, len(batch.inputs), size):
            self.updates += 1
            rows = slice(first, first + size)
            columns: list[Any] = [None if own is None else own[rows] for own in batch]
            part: Batch[np.ndarray] = Batch(*columns)
            if self.compiled_twin:
                fit = self.update(part)
            else:
                with self.networks.training(self._torch_seed + self.updates, self.held()):
                    fit = self.update(self.tensors(part))
        return fit

    @abstractmethod
    def target(self, batch: Batch[Tensor]) -> Tensor:
        """Return what the values of the batch's actions should be. No gradient flows through it."""

    @abstractmethod
    def values(self, inputs: Tensor, actions: Tensor) -> Tensor:
        """Return the first critic's Q(s, a) for each row."""

    @abstractmethod
    def greedy_actions(self, inputs: Tensor, allowed: Tensor | None = None) -> Tensor:
        """Return the actions that the policy takes when it does not explore."""

    def bonuses(self, batch: Batch[Tensor]) -> Tensor | float:
        """Return what the values count beside the batch's rewards."""
        return 0.0

    def acting_policy(self) -> PolicyData:
        """Return the policy that explorers build on, with any extra outputs but no normaliser."""
        networks = self.networks
        return self.policy_model.wide_policy(networks.first_weights(), networks.first_buffers())

    def policy(self) -> PolicyData:
        """Return the policy to validate and save, but for its normaliser."""
        arrays = self.acting_policy().arrays
        return self.policy_model.policy(arrays["parameters"][0], arrays)

    def held(self) -> list[nn.Module]:
        """Return the networks that fine-tuning keeps out of training mode for now."""
        return [] if self.fine_tuning.release(self.updates) else self.networks.online[:1]

    def tensors(self, batch: Batch[np.ndarray]) -> Batch[Tensor]:
        """Return a batch as the torch losses take it."""
        columns: list[Any] = [None if own is None else self.tensor(own) for own in batch]
        return Batch(*columns)

    def gaussian(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return standard normal noise, which is the same with a twin and on any device."""
        return self.rng.standard_normal(shape, np.float32)

    def metrics(self) -> dict[str, float]:
        """Return the algorithm's own numbers, as of the last update."""
        return {}

    def review(
        self, metrics: dict[str, float], statistics: Statistics, warn: Callable[[str], None]
    ) -> None:
        """Warn of what an iteration's metrics show to be wrong."""

    def state(self) -> dict[str, Any]:
        """Return a copy of all that the updates have changed."""
        return self.networks.state() | {"critics_own": sorted(self._critics_own)}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a `state`."""
        self.networks.restore(state)
        self._critics_own = set(state["critics_own"])

    def _checked_target(self, batch: Batch[Tensor], shape: tuple[int, ...]) -> Tensor:
        """Return the target. One of another shape would be broadcast to a wrong loss."""
        with torch.no_grad():
            target = self.target(batch)
        if not isinstance(target, Tensor) or target.shape != shape:
            found = tuple(target.shape) if isinstance(target, Tensor) else type(target).__name__
            raise InputError(f"{KEY}: target must return a tensor of shape {shape}; got {found}.")
        return target.detach()

    @abstractmethod
    def _fit(self, batch: Batch[Tensor]) -> Fit:
        """Return how well the first critic meets the target."""

    def _rate(self) -> float:
        """Return the learning rate of the update in progress."""
        return self.settings.learning_rate

    def _update_critics(
        self, batch: Batch[Any], loss: Callable[[Batch[Tensor]], Tensor], adam: Adam
    ) -> Fit:
        """Descend the loss of the values, which also trains the added networks that it reaches."""
        rate = self._rate()
        if self.compiled_twin:
            fit: Fit = self.compiled_twin.critic_gradient(batch)
            adam.step(rate)
            return fit

        self._fitted = None
        reached = differentiate(check_loss(loss(batch), loss), [adam, *self.added_adams])
        if self._fitted and self._fitted[0] is batch:
            fit = self._fitted[1]
        else:  # An override has not passed this batch to the built-in loss.
            with torch.no_grad():
                fit = self._fit(batch)
        adam.step(rate)
        for index, added in enumerate(self.added_adams):
            if added in reached:
                self._critics_own.add(index)
                added.step(rate)
        return fit


class ActorCritic(ReplayLearner):
    """An actor, and critics that value its actions. Each has a target that follows it."""

    settings: ActorCriticSettings
    head: Scalar | Categorical  # what a critic's outputs mean

    def __init__(
        self, setup: Setup, settings: ActorCriticSettings, head: Scalar | Categorical, critics: int
    ) -> None:
        super().__init__(setup, settings)
        self.head = head
        self.actor = self._make_actor()
        self._critics_made = 0
        self.critics = [self.make_critic() for _ in range(critics)]

    @abstractmethod
    def critic_loss(self, batch: Batch[Tensor]) -> Tensor:
        """Return the number that the critics descend."""

    @abstractmethod
    def actor_loss(self, batch: Batch[Tensor]) -> Tensor:
        """Return the number that the actor descends."""

    def make_critic(self) -> nn.Module:
        """Return a new network like the critics, which takes inputs and actions."""
        critic = self.policy_model.critic(
            self.settings.critic_hidden,
            self.policy_model.spec["outputs"],
            self.head.outputs,
            self._initialiser,
            self._critics_made,
        )
        self._critics_made += 1
        return critic

    @property
    def target_actor(self) -> nn.Module:
        """The actor's target network."""
        return self.target_of(self.actor)

    @property
    def target_critics(self) -> list[nn.Module]:
        """The target network of each critic."""
        return [self.target_of(critic) for critic in self.critics]

    def network_groups(self) -> list[list[nn.Module]]:
        return [[self.actor], list(self.critics)]

    def assemble(self) -> None:
        super().assemble()
        self.actor_adam = self.networks.adams[0]
        self.critic_adam = self.networks.adams[1]

    def values(self, inputs: Tensor, actions: Tensor) -> Tensor:
        return self.head.value(self.critics[0](inputs, actions))

    def greedy_actions(self, inputs: Tensor, allowed: Tensor | None = None) -> Tensor:
        outputs: Tensor = self.actor(inputs)
        return outputs[:, : self.policy_model.spec["outputs"]].tanh()

    def metrics(self) -> dict[str, float]:
        return self.head.metrics() | {
            "actor_gradient_norm": self.actor_adam.recent_gradient_norm(),
            "critic_gradient_norm": self.critic_adam.recent_gradient_norm(),
        }

    def _make_actor(self) -> nn.Module:
        """Return the network of the `model` settings."""
        return self.policy_model.actor(self._initialiser)

    def _critic_losses(self, batch: Batch[Tensor]) -> Tensor:
        """Return each row's loss against the target, summed over the critics."""
        target = self._checked_target(batch, self.head.target_shape(len(batch.inputs)))
        outputs = [critic(batch.inputs, batch.actions) for critic in self.critics]
        self._fitted = batch, self.head.fit(outputs[0].detach(), target)
        return torch.stack([self.head.loss(own, target) for own in outputs]).sum(0)

    def _fit(self, batch: Batch[Tensor]) -> Fit:
        target = self._checked_target(batch, self.head.target_shape(len(batch.inputs)))
        return self.head.fit(self.critics[0](batch.inputs, batch.actions), target)

    def _update_actor(self, batch: Batch[Any], rate: float) -> None:
        """Descend the actor's loss, which trains the added networks that are not the critics'."""
        rate *= self.fine_tuning.release(self.updates)
        if self.compiled_twin:
            self.compiled_twin.actor_gradient(batch)
            self.actor_adam.step(rate)
            return
        free = [adam for i, adam in enumerate(self.added_adams) if i not in self._critics_own]
        loss = check_loss(self.actor_loss(batch), self.actor_loss)
        for adam in differentiate(loss, [self.actor_adam, *free]):
            adam.step(rate)
