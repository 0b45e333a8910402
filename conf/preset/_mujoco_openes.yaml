defaults: [_mujoco_evolution]
algo: {sigma: 0.05, sigma_decay: 0.999, learning_rate: 0.02, learning_rate_decay: 0.999}
budget: {steps: 60_000_000}
