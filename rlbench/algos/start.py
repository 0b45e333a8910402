"""Where a network on flat parameters starts: from fresh weights, or a saved policy's."""

import numpy as np

from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.policies.settings import NetworkSettings


def network_start(
    env: EnvSettings, info: EnvInfo, model: NetworkSettings, seed: int
) -> tuple[PolicyData, np.ndarray]:
    """The policy but for its parameters, and the parameters.

    Saved weights keep their normaliser, frozen, since they mean nothing without it.
    """
    base = PolicyData.describe("network", env, info, network=model.describe(info))
    if model.init_from is None:
        return base, model.initial(info, seed)
    saved = storage.read(model.init_from)
    saved.check_fits(info, "model.init_from")
    if saved.spec.get("network") != base.spec["network"]:
        raise InputError(
            f"model.init_from: the saved network is {saved.spec.get('network', saved.spec['kind'])}"
            f", and this run's is {base.spec['network']}. Use the same model settings."
        )
    arrays = dict(saved.arrays)
    parameters = arrays.pop("parameters")[0].astype(float)
    return base.holding(**arrays), parameters
