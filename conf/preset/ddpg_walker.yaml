# Also for d4pg.
defaults: [_off_policy_walker]
algo:
  updates_per_step: 0.25
  sigma: 0.15
  learning_rate: 0.0007
  action_l2: 0.1          # torque costs return
  value_min: -20.0
  value_max: 50.0
model: {name: mlp, hidden: [192, 128]}
eval: {every: 15}
