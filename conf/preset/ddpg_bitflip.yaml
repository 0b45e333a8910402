algo:
  her: true
  n_step: 1
  value_max: 0.0          # no reward is positive
  random_share: 0.2
  warmup_steps: 1000
  gamma: 0.95
  episodes: 8
budget: {steps: 40_000}
eval: {every: 20, validation_episodes: 100}
