# Also for d4pg.
algo:
  her: true
  n_step: 1
  gamma: 0.98
  value_min: -50.0        # no return is below -1 / (1 - gamma),
  value_max: 0.0          # or above zero
  random_share: 0.3
  action_l2: 1.0
  episodes: 4
  batch_size: 256
  updates_per_step: 0.2
  tau: 0.005
model: {name: mlp, hidden: [128, 128, 128], activation: relu}
budget: {steps: 400_000}
eval: {every: 50, validation_episodes: 50}
