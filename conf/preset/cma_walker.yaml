algo: {population: 256, episodes: 1, sigma: 0.1, averaging: 0.8}
model: {name: mlp, hidden: [16]}
env:
  shaping:
    reward_min: -20       # at -100 for a fall, standing still wins; at nothing, diving does
    patience: 100
    min_progress: 0.5
    max_steps: 1000
budget: {steps: 90_000_000}
eval: {every: 20, validation_episodes: 32}
