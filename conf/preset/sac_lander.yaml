defaults: [_off_policy_lander]
algo: {updates_per_step: 0.03}
budget: {steps: 700_000}
