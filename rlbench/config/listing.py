"""What there is to choose from, and what fits together."""

from typing import NamedTuple

from rlbench.algos import fit
from rlbench.algos.settings import AlgoSettings
from rlbench.config.command import folders_of
from rlbench.config.compose import group_settings
from rlbench.envs.factory import describe_env, resolve_backend
from rlbench.errors import InputError

# Options that wait for the user's code.
ALGO_TEMPLATES = {"es": ["algo.strategy._target_=yours"]}
ENV_TEMPLATES = ("gym", "pettingzoo")
OTHER_GROUPS = ("launcher", "logger", "pbt", "experiment")


class Listing(NamedTuple):
    """Rows of text. An option that cannot be loaded has the reason in its last cell."""

    algos: list[list[str]]  # name, models
    envs: list[list[str]]  # name, backend, algorithms (with * for a tuned preset)
    others: dict[str, list[str]]  # the options of the other groups


def listing(texts: list[str]) -> Listing:
    """Return every option, and what it fits. `texts` may name more config folders."""
    folders = folders_of(texts)
    algos: dict[str, AlgoSettings] = {}
    algo_rows = []
    for name in folders.options("algo"):
        try:
            algos[name] = group_settings("algo", name, texts + ALGO_TEMPLATES.get(name, []))
            algo_rows.append([name, " ".join(fit.trainable_models(algos[name].capabilities))])
        except InputError as error:
            algo_rows.append([name, f"({error})"])
    envs = [name for name in folders.options("env") if name not in ENV_TEMPLATES]
    env_rows = [[name, *_env_cells(name, algos, texts)] for name in envs]
    others = {group: folders.options(group) for group in OTHER_GROUPS}
    return Listing(algo_rows, env_rows, others)


def _env_cells(name: str, algos: dict[str, AlgoSettings], texts: list[str]) -> list[str]:
    try:
        env = resolve_backend(group_settings("env", name, texts))
        info = describe_env(env)
    except Exception as error:  # one broken environment must not hide the others
        return ["-", f"({error})"]
    folders = folders_of(texts)
    fitting = []
    for label, algo in algos.items():
        if not fit.misfit(algo, info):
            tuned = any(folders.find("preset", f"{own}_{name}") for own in (label, algo.family))
            fitting.append(f"{label}*" if tuned else label)
    return [env.backend, " ".join(fitting)]
