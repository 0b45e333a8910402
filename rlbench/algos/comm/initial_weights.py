"""The weights that a team begins PPO with.

With torch's own, all agents say nearly the same whatever they see, and listening earns nothing.
"""

import math

import torch
from torch import nn

from rlbench.policies.teams.agents import Agent, Agents

HIDDEN_GAIN = math.sqrt(2)
CHANNEL_GAIN = 0.4  # of speaking and of hearing; more would saturate a message
DECISION_GAIN = 0.01  # of values, actions and the gate


@torch.no_grad()
def draw(agents: Agents, embedding_std: float | None) -> None:
    """Orthogonal layers with no biases. An agent's name and last action count for nothing yet."""
    values, actions, speech, gate = agents.sizes
    gains = [DECISION_GAIN] * (values + actions) + [CHANNEL_GAIN] * speech + [DECISION_GAIN] * gate
    for agent in agents.networks:
        assert isinstance(agent, Agent)
        embed, *hidden, last = layers = [*_linear(agent.encode)[-1:], *_linear(agent.heads)]
        for layer in layers:
            layer.bias.zero_()
        for layer in (embed, *hidden):
            nn.init.orthogonal_(layer.weight, HIDDEN_GAIN)
        if embedding_std:
            nn.init.normal_(embed.weight, std=embedding_std)
        nn.init.orthogonal_(last.weight).mul_(torch.tensor(gains)[:, None])
        agent.recall.weight.zero_()
        if agent.receive:
            nn.init.orthogonal_(agent.receive.weight, CHANNEL_GAIN)


def _linear(network: nn.Module) -> list[nn.Linear]:
    return [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
