algo:
  pooling: sum
  steps: 1280
  epochs: 2
  learning_rate: 0.004
  decay_steps: 600_000
budget: {steps: 600_000}
eval: {episodes: 1000, validation_episodes: 500, every: 40}
