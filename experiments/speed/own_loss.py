"""PPO with a loss of the user's own, on the native Pendulum, against Stable-Baselines3's PPO.

The peer keeps its plain loss, so our side alone pays for the further term.
"""

from experiments.speed import harness  # isort: skip

from typing import Any

import rlbench
from experiments.speed import sb3_peer

ROUND = {"lanes": 20, "steps": 200, "epochs": 10}


class Smooth(rlbench.PPO):
    """PPO, and a cost on large outputs."""

    def loss(self, batch: Any) -> Any:
        return super().loss(batch) + 0.1 * self.actor(batch.inputs).square().mean()


def main() -> None:
    harness.one_core()
    learner = "algo.learner._target_=experiments.speed.own_loss.Smooth"
    ours = harness.iterations("env=pendulum", *sb3_peer.ppo_overrides(**ROUND), learner)
    name = "PPO with an overridden loss on Pendulum, 64-64, 10 epochs / Stable-Baselines3"
    harness.compare(name, ours, sb3_peer.ppo(**ROUND))


if __name__ == "__main__":
    main()
