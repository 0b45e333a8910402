algo: {population: 48, episodes: 1, sigma: 0.05, averaging: 0.8}
model: {name: linear}
env:
  lanes_per_task: 8
  shaping:
    reward_min: -20       # at -100 for a fall, standing still wins; at nothing, diving does
    patience: 100
    min_progress: 0.5
    max_steps: 1000
    reward_offset: -0.05  # a faster gait spends less torque on the whole course
budget: {steps: 8_000_000}
eval: {every: 20, validation_episodes: 32}
