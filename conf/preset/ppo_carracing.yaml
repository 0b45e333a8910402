algo: {lanes: 4, steps: 1500, epochs: 4, learning_rate: 0.0005, decay_steps: 1_000_000}
model: {name: cnn, channels: [8, 16, 32, 32], hidden: [128], activation: relu}
env:
  shaping: {reward_min: -1, patience: 60}   # A car that has left the road teaches nothing more.
budget: {steps: 1_000_000}
eval: {every: 20, validation_episodes: 8}
