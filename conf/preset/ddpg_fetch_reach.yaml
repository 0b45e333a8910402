algo:
  her: true
  n_step: 1
  value_max: 0.0          # no reward is positive
  random_share: 0.2
  warmup_steps: 1000
  gamma: 0.95
  action_l2: 1.0
budget: {steps: 6000}
