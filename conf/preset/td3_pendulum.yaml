defaults: [_off_policy_pendulum]
