"""The keys of `env` that have no effect in a given run, so that setting one can be refused."""

from rlbench import registry
from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings

DESCRIBING = ("mapelites", "es")  # the families whose strategy may ask for descriptors


def idle_keys(env: EnvSettings, info: EnvInfo, family: str) -> dict[str, str]:
    """Return the dotted keys that have no effect under this `algo.family`, each with the reason."""
    idle = _idle_shaping(env, info, family)
    if info.agents:
        idle["env.one_sided_actions"] = "a team's actions have no resting point"
    else:
        idle["env.common_reward"] = "this environment has a single agent"
    if env.is_own and env.backend != env.api:
        idle["env.reuse"] = "a compiled simulator has no instances to keep"
    if family not in DESCRIBING:
        idle["env.descriptors"] = f"algo={family} does not read descriptors, as mapelites does"
    return idle


def _idle_shaping(env: EnvSettings, info: EnvInfo, family: str) -> dict[str, str]:
    idle, shaping = {}, env.shaping
    by_gradient = registry.ALGOS[family].driver in (registry.ON_POLICY, registry.OFF_POLICY)
    if by_gradient or family == "custom":
        idle["fitness"] = f"algo={family} ranks no candidates by it"
    if not (shaping.max_steps or info.max_steps):
        idle["cut_step_reward"] = "episodes have no limit up to which steps could be left"
    if by_gradient:
        idle["cut_step_reward"] = "a gradient learner values the rest of a cut episode itself"
    low, high = shaping.reward_min, shaping.reward_max
    if low is not None and high is not None and low >= high:
        idle["reward_min"] = f"reward_max is no greater, and so every reward would be {high:g}"
        idle["reward_max"] = f"reward_min is no less, and so every reward would be {high:g}"
    if not shaping.patience:
        for key in ("min_progress", "cut_step_reward"):
            idle[key] = "no episode is cut without env.shaping.patience"
    return {f"env.shaping.{key}": reason for key, reason in idle.items()}
