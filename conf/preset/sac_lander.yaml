defaults: [_off_policy_lander]
algo: {updates_per_step: 0.03, learning_rate: 0.001, drift: 0.0}
budget: {steps: 700_000}
