"""A critic that is one more head on the layers of a `cnn` actor."""

from typing import Any

from torch import Tensor, nn

from rlbench.algos.gradient.modules import Encoded, Initialiser, Perceptron


class SharedTrunk:
    """All of an actor's layers but the last, and a linear `critic` on them."""

    def __init__(self, actor: Any, draw: Initialiser) -> None:
        convolutions, (*hidden_layers, last_layer) = actor
        self._actor = actor
        self._actor_head = last_layer
        value_head = Perceptron([last_layer.in_features, 1], "relu", draw)
        self.critic = Encoded(nn.Sequential(convolutions, *hidden_layers), value_head)

    def serves(self, actor: nn.Module, critic: nn.Module) -> bool:
        """Return whether these are its networks, of which a subclass may have replaced one."""
        return actor is self._actor and critic is self.critic

    def __call__(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return what the actor and the critic would, from one pass through the trunk."""
        features = self.critic.encoder(inputs)
        return self._actor_head(features), self.critic.perceptron(features)
