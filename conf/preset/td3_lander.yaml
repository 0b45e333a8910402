defaults: [_off_policy_lander]
algo: {drift: 0.0}
