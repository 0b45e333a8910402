# Also for d4pg.
algo:
  episodes: 2
  updates_per_step: 0.25
  sigma: 0.15
  learning_rate: 0.0007
  warmup_steps: 10_000
  action_l2: 0.1          # torque costs return
  value_min: -20.0
  value_max: 50.0
model: {name: mlp, hidden: [192, 128], activation: relu}
env:
  shaping: {reward_min: -10, patience: 150}   # at -100 for a fall, standing still wins
budget: {steps: 700_000}
eval: {every: 15, validation_episodes: 32}
