defaults: [_off_policy_walker]
algo: {updates_per_step: 0.2, n_step: 3, tau: 0.01}
