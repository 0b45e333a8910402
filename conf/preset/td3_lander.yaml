defaults: [_off_policy_lander]
algo: {sigma: 0.2, tau: 0.02}
