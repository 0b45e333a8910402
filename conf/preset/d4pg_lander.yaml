defaults: [_off_policy_lander]
