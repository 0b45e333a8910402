"""RIAL, reinforced inter-agent learning (Foerster et al. 2016, section 5.1).

A message is a symbol (`policies.teams.messages.Symbols`), so no gradient crosses the channel.
Instead each agent has a second head of Q-values, one per symbol. It picks from that head
epsilon-greedily, and trains it on the same rewards as the head for its actions.
"""

from torch import Tensor

from rlbench.algos.comm.dial import q_loss
from rlbench.algos.comm.settings import CommSettings
from rlbench.algos.comm.unroll import Unrolled


def symbol_loss(steps: Unrolled, settings: CommSettings) -> Tensor:
    """Return the Q-learning loss of the symbols that were sent."""
    next_values = steps.next_spoken.speech.amax(-1)
    return q_loss(steps.td_errors(steps.spoken.speech, steps.symbols, next_values), settings)
