defaults: [_mujoco_evolution]
algo: {sigma: 0.1, sigma_decay: 0.999, learning_rate: 0.03, learning_rate_decay: 0.999}
budget: {steps: 12_000_000}
eval: {every: 10}
