"""Where a network starts: from fresh weights, or a saved policy's."""

import numpy as np

from rlbench.algos.algorithm import Setup
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.features import scaling_in
from rlbench.policies.policy import PolicyData


def network_start(setup: Setup) -> tuple[PolicyData, np.ndarray]:
    """Return the policy but for its parameters, and the parameters.

    Saved weights keep their normaliser, frozen, since they mean nothing without it.
    """
    architecture = setup.architecture
    base = PolicyData.describe("network", setup.env, setup.info, network=architecture.network)
    if setup.model.init_from is None:
        return base.holding(**architecture.buffers(setup.seed)), architecture.initial(setup.seed)
    saved = _read_fitting(setup, base)
    parameters, buffers = architecture.taken_from(saved.spec["network"], saved.arrays)
    return base.holding(**scaling_in(saved.arrays), **buffers), parameters.astype(float)


def saved_start(setup: Setup, base: PolicyData) -> PolicyData:
    """Return `base` with the arrays of `model.init_from`, which must have the same network."""
    return base.holding(**_read_fitting(setup, base).arrays)


def _read_fitting(setup: Setup, base: PolicyData) -> PolicyData:
    saved = storage.read(setup.model.init_from)
    saved.check_fits(setup.info, "model.init_from", rescaled=True)
    wanted = base.spec["network"]
    found = saved.spec.get("network", saved.spec["kind"])
    # The spaces are the same, so any further outputs are those that the saved policy samples by.
    # Weights are taken by name, so it does not matter which of them were searched.
    free = dict.fromkeys(("outputs", "search_frozen"))
    if not isinstance(found, dict) or found | free != wanted | free:
        raise InputError(
            f"model.init_from: the saved network is {found}, and this run's is {wanted}. "
            "Use the same model settings."
        )
    return saved
