# Also for d4pg. Few episodes move the block: with more or smaller updates, the critic learns them by heart.
algo:
  her: true
  her_keep_idle: 0.2
  n_step: 2
  gamma: 0.98
  value_min: -50.0        # no return is below -1 / (1 - gamma),
  value_max: 0.0          # or above zero
  random_share: 0.3
  drift: 0.0
  warmup_steps: 4000
  action_l2: 1.0
  episodes: 8
  batch_size: 512
  updates_per_step: 0.06
  actor_every: 1
  tau: 0.002
model: {name: mlp, hidden: [192, 192, 192], activation: relu}
budget: {steps: 430_000}
eval: {every: 40, validation_episodes: 50}
