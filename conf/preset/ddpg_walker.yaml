# Also for d4pg. An actor that learns as fast as its one critic keeps losing its gait.
defaults: [_off_policy_walker]
algo:
  updates_per_step: 0.25
  actor_rate_factor: 0.15
  sigma: 0.15
  drift: 0.5
  gamma: 0.98
  action_l2: 0.15         # torque costs return
  value_min: -10.0
  value_max: 30.0
