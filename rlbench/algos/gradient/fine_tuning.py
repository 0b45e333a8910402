"""Going on from `model.init_from` without losing it.

A fresh critic knows nothing, and an actor that follows it unlearns all that it started with. So the
saved policy is held, and plays, while the critics learn its values. Then it is let go slowly: the
critics know only the states near its own, and must meet new ones before the actor gets there.
"""

from typing import NamedTuple

RELEASE = 10  # times as long as the hold
# Until the actor is free, off-policy rounds take these shares of random actions in turn. A critic
# that sees only a good policy's actions never learns that the others are worse.
RANDOM_SHARES = (0.0, 1 / 3, 2 / 3, 1.0)


def release(updates: int, hold_updates: int) -> float:
    """Return the share of its learning rate that the actor gets."""
    return min(max(updates / hold_updates - 1, 0.0) / RELEASE, 1.0) if hold_updates else 1.0


class FineTuning(NamedTuple):
    """The schedule of a learner from replay. With a `hold` of 0 updates, its actor is free."""

    hold: int

    def release(self, updates: int) -> float:
        """Return the share of its learning rate that the actor gets after so many updates."""
        return release(updates, self.hold)

    def random_share(self, updates: int, round_number: int) -> float | None:
        """Return the share of random actions in a round, or None once the actor is free."""
        if self.release(updates) == 1:
            return None
        return RANDOM_SHARES[round_number % len(RANDOM_SHARES)]
