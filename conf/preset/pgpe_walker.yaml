algo: {population: 256, episodes: 1, max_speed: 0.15, averaging: 0.7}
model: {name: mlp, hidden: [16]}
env:
  shaping:
    reward_min: -20       # at -100 for a fall, standing still wins; at nothing, diving does
    patience: 100
    min_progress: 0.5
    max_steps: 1000
budget: {steps: 100_000_000}
eval: {every: 20, validation_episodes: 32}
