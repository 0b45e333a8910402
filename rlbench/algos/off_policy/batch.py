"""What goes into one update and what comes out: tensors, or on the compiled path arrays."""

from typing import Any, NamedTuple


class Batch(NamedTuple):
    """N-step transitions, with inputs as the networks take them."""

    inputs: Any
    actions: Any
    returns: Any  # R: the discounted rewards of up to n steps
    discounts: Any  # γⁿ, or 0 after a termination
    next_inputs: Any
    weights: Any  # prioritised replay's importance weights, or else ones
    next_allowed: Any = None  # the action masks that go with `next_inputs`


class Fit(NamedTuple):
    """How the first critic did on each row."""

    values: Any
    errors: Any  # how far it was from its target, which is also the row's priority
