algo:
  episodes: 2
  updates_per_step: 0.25
  n_step: 3
  sigma: 0.15
  batch_size: 128
  learning_rate: 0.0007
  tau: 0.01
  warmup_steps: 10_000
  action_l2: 0.15         # torque costs return
model: {name: mlp, hidden: [128, 128], activation: relu}
env:
  shaping: {reward_min: -10, patience: 150}   # at -100 for a fall, standing still wins
budget: {steps: 1_200_000}
eval: {every: 8, validation_episodes: 32}
