defaults: [_off_policy_walker]
algo: {updates_per_step: 0.2, learning_rate: 0.001, tau: 0.01}
