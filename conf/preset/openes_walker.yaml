algo: {episodes: 1, sigma: 0.1, learning_rate: 0.03, averaging: 0.5}
model: {name: linear}
env:
  lanes_per_task: 16
  shaping:
    reward_min: -20       # at -100 for a fall, standing still wins; at nothing, diving does
    patience: 100
    min_progress: 0.5
    max_steps: 1000
budget: {steps: 8_000_000}
eval: {every: 15, validation_episodes: 24}
