"""Going on from `model.init_from` without losing it.

A fresh critic knows nothing, and an actor that follows it unlearns all that it started with. So the
saved policy is held, and plays, while the critics learn its values. Then it is let go slowly: the
critics know only the states near its own, and must meet new ones before the actor gets there.
"""

RELEASE = 10  # times as long as the hold
# Until the actor is free, off-policy rounds take these shares of random actions in turn. A critic
# that sees only a good policy's actions never learns that the others are worse.
RANDOM_SHARES = (0.0, 1 / 3, 2 / 3, 1.0)


def release(updates: int, hold_updates: int) -> float:
    """The share of its learning rate that the actor gets."""
    return min(max(updates / hold_updates - 1, 0.0) / RELEASE, 1.0) if hold_updates else 1.0
