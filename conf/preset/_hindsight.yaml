# For goal environments whose reward is -1 until the goal is reached.
algo:
  her: true
  value_max: 0.0          # no reward is positive
  random_share: 0.2
  warmup_steps: 1000
  gamma: 0.95
  drift: 0.0
