"""Take-cover, learned in the dream at three temperatures, beside random play.

python -m experiments.scores.doom [random TEMPERATURE ...]
"""

import math
import shutil
import sys

from experiments import tables
from experiments.scores.presets import score
from experiments.scores.targets import DOOM
from rlbench import seeding
from rlbench.config.compose import compose
from rlbench.envs.factory import describe_env, env_factory
from rlbench.policies.uniform import RandomPolicy
from rlbench.rollout.play import play

PRESET = compose(DOOM.split()).settings
TEMPERATURES = (0.1, PRESET.model.temperature, 1.15)
STORED_POLICY = tables.FOLDER / "policies/doom_cover.safetensors"


def play_at_random() -> None:
    policy = RandomPolicy(describe_env(PRESET.env))
    returns = play(env_factory(PRESET.env), policy, seeding.test_seeds(100)).returns
    keep("random", "", returns.mean(), returns.std())


def learn(temperature: float) -> None:
    """Train in the dream, whose return is that of the round whose policy took the test."""
    is_the_presets = temperature == PRESET.model.temperature
    changes = [] if is_the_presets else [f"model.temperature={temperature}"]
    run = score([*DOOM.split(), *changes, "launcher=local"])
    best = max(run.metrics, key=lambda row: row.get("eval/return_mean", -math.inf))
    test = run.result
    keep(temperature, best["train/return_mean"], test["return_mean"], test["return_std"])
    if is_the_presets:
        shutil.copy(run.dir / "policy.safetensors", STORED_POLICY)


def keep(temperature: object, dreamt: object, mean: float, std: float) -> None:
    row = {"temperature": temperature, "dream": dreamt, "return_mean": mean, "return_std": std}
    tables.store("doom", row, "temperature")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("random", *TEMPERATURES):
        if name == "random":
            play_at_random()
        else:
            learn(float(name))
