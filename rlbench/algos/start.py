"""Where a network starts: from fresh weights, or a saved policy's."""

import numpy as np

from rlbench.algos.algorithm import Setup
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData


def network_start(setup: Setup) -> tuple[PolicyData, np.ndarray]:
    """The policy but for its parameters, and the parameters.

    Saved weights keep their normaliser, frozen, since they mean nothing without it.
    """
    model, info, architecture = setup.model, setup.info, setup.architecture
    base = PolicyData.describe("network", setup.env, info, network=architecture.network)
    if model.init_from is None:
        return base, architecture.initial(setup.seed)
    arrays = saved_start(setup, base).arrays
    parameters = arrays.pop("parameters")[0].astype(float)
    return base.holding(**arrays), parameters


def saved_start(setup: Setup, base: PolicyData) -> PolicyData:
    """`base` with the arrays of `model.init_from`, which must have the same network."""
    saved = storage.read(setup.model.init_from)
    saved.check_fits(setup.info, "model.init_from")
    if saved.spec.get("network") != base.spec["network"]:
        raise InputError(
            f"model.init_from: the saved network is {saved.spec.get('network', saved.spec['kind'])}"
            f", and this run's is {base.spec['network']}. Use the same model settings."
        )
    return base.holding(**saved.arrays)
