defaults: [_off_policy_lander]
algo:
  learning_rate: 0.002
  target_every: 50
  epsilon_end: 0.03
  epsilon_repeat: 1
budget: {steps: 2_000_000}
eval: {every: 12}
