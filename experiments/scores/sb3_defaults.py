"""Stable-Baselines3's defaults on those pairs of `experiment=untuned` that take it a few minutes.

python -m experiments.scores.sb3_defaults
"""

import statistics
import time
from typing import Any

import gymnasium
import stable_baselines3 as sb3

from experiments import tables
from experiments.scores import studies
from rlbench import seeding
from rlbench.config.compose import compose
from rlbench.envs.backends import instances
from rlbench.system import machine

LEARNERS = {"ppo": sb3.PPO, "dqn": sb3.DQN, "sac": sb3.SAC}
MOST_STEPS = {"ppo": 500_000, "dqn": 200_000, "sac": 20_000}  # of a budget that takes minutes


def episode_return(model: Any, env: gymnasium.Env, seed: int) -> float:
    """Play one episode with the likeliest actions, as `evaluate_policy` does by default."""
    observation, _ = env.reset(seed=seed)
    total, ended = 0.0, False
    while not ended:
        action, _ = model.predict(observation, deterministic=True)
        action = action if action.ndim else action.item()
        observation, reward, terminated, truncated, _ = env.step(action)
        total += float(reward)
        ended = terminated or truncated
    return total


def measure(member: studies.Member, texts: list[str]) -> None:
    """Train for the study's budget, and store the last policy's score on our test episodes."""
    settings = compose(texts).settings
    steps = settings.budget.steps or 0
    if steps > MOST_STEPS[member.algo]:
        return
    reference = settings.env.reference()
    started = time.process_time()
    model = LEARNERS[member.algo](
        "MlpPolicy", instances.make(reference, reference.kwargs), seed=member.seed, device="cpu"
    )
    model.learn(steps)
    seconds = time.process_time() - started

    returns = []
    for seed in seeding.test_seeds(settings.eval.episodes).tolist():
        with instances.make(reference, reference.kwargs) as env:
            returns.append(episode_return(model, env, seed))
    row = {"return_mean": statistics.mean(returns), "steps": steps, "seconds": round(seconds, 1)}
    row |= {"cpu": tables.cpu(), "version": sb3.__version__}
    tables.store("sb3_defaults", member._asdict() | row, *member._fields)


def main() -> None:
    """Measure seed 0 of each pair that the table lacks."""
    done = tables.grouped("sb3_defaults", "env", "algo")
    for member, texts in studies.fitting("untuned", f"algo={','.join(LEARNERS)}", "seed=0").items():
        if (member.env, member.algo) not in done:
            with machine.one_thread():
                measure(member, texts)


if __name__ == "__main__":
    main()
