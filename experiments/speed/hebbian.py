"""Rollouts of a Hebbian network, against a static one with the same layers.

python -m experiments.speed.hebbian

Each side plays a generation of OpenAI-ES, in the fused loop.
"""

from experiments.speed import harness  # isort: skip

import numpy as np

from rlbench.envs.factory import env_factory
from rlbench.rollout.play import play

CANDIDATES = 64
CASES = (  # the environment, the hidden layers, and the episodes of a candidate
    ("pendulum", "[16]", 4),
    ("pendulum", "[16]", 16),
    ("walker", "[16]", 4),
    ("halfcheetah", "[16]", 4),
    ("halfcheetah", "[64,64]", 4),
)


def rollouts(env: str, model: str, hidden: str, episodes: int) -> harness.Work:
    """Return work that builds a population of random candidates, and plays their episodes."""
    overrides = [f"env={env}", "algo=openes", "preset=none", f"model={model}"]
    overrides += ["algo.population=64", *harness.STEADY]
    algorithm = harness.iterations(*overrides, f"model.hidden={hidden}").algorithm
    algorithm.step()  # It gives the policy its normaliser.
    population = algorithm.policy().holding(parameters=algorithm.strategy.ask().astype(np.float32))
    factory = env_factory(algorithm.evaluator.context.setup.env)
    members, seeds = np.divmod(np.arange(CANDIDATES * episodes), episodes)
    return lambda: int(play(factory, population.build(), seeds, members).lengths.sum())


def main() -> None:
    """Store the rates of both networks in each case."""
    harness.one_core()
    for env, hidden, episodes in CASES:
        sides = (rollouts(env, model, hidden, episodes) for model in ("hebbian", "mlp"))
        name = f"Hebbian / static rollouts on `{env}`, {hidden}, {episodes} episodes a candidate"
        harness.compare(name, *sides, seconds=0.2)


if __name__ == "__main__":
    main()
