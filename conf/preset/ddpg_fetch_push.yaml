# Also for d4pg.
algo:
  her: true
  n_step: 1
  gamma: 0.98
  value_min: -50.0        # no return is below -1 / (1 - gamma),
  value_max: 0.0          # or above zero
  random_share: 0.3
  action_l2: 0.1
  per: true               # most episodes never touch the block, and teach nothing
  per_alpha: 0.8
  per_beta: 0.0
  per_beta_updates: 10_000_000
  episodes: 4
  batch_size: 256
  updates_per_step: 0.4
  tau: 0.02
model: {name: mlp, hidden: [128, 128, 128], activation: relu}
budget: {steps: 200_000}
eval: {every: 40, validation_episodes: 50}
