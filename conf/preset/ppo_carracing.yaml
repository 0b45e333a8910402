algo:
  lanes: 4
  steps: 1500
  batch_size: 64
  learning_rate: 0.0004
  decay_steps: 440_000
  gamma: 0.99
  gae_lambda: 0.95
  initial_std: 0.6
  drift: 0.0
  target_kl: null
model: {name: cnn, channels: [8, 16, 32, 32], hidden: [128], activation: relu}
env:
  shaping: {reward_min: -1, patience: 60}   # A car that has left the road teaches nothing more.
budget: {steps: 400_000}
eval: {every: 4, validation_episodes: 16}
