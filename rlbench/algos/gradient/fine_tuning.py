"""Going on from `model.init_from` without losing it.

A fresh critic knows nothing, and an actor that follows it unlearns all that it started with. So the
saved policy is held, and plays, while the critics learn its values. Then it is let go slowly: the
critics know only the actions near its own, and must meet new ones before the actor gets there.
"""

RELEASE = 10  # times as long as the hold


def release(updates: int, hold_updates: int) -> float:
    """The share of its learning rate that the actor gets."""
    return min(max(updates / hold_updates - 1, 0.0) / RELEASE, 1.0) if hold_updates else 1.0
