algo: {episodes: 1, double_episodes_at: [200], sigma: 0.1, averaging: 0.8}
model: {name: linear}
env:
  lanes_per_task: 8
  shaping:
    reward_min: -20       # at -100 for a fall, standing still wins; at nothing, diving does
    patience: 100
    min_progress: 0.5
    max_steps: 1000
budget: {steps: 8_000_000}
eval: {every: 15, validation_episodes: 24}
