algo: {episodes: 1, double_episodes_at: [150], sigma: 0.1, averaging: 0.8}
model: {name: linear}
env:
  shaping:
    reward_min: -10       # at -100 for a fall, standing still wins; at nothing, diving does
    patience: 100
    min_progress: 0.5
    max_steps: 400
budget: {steps: 5_000_000}
eval: {every: 20, validation_episodes: 16}
