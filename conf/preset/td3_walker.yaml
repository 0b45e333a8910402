defaults: [_off_policy_walker]
algo:
  sigma: 0.15
  learning_rate: 0.0007
  tau: 0.01
  action_l2: 0.15         # torque costs return
budget: {steps: 1_200_000}
