defaults: [_mujoco_evolution]
algo: {sigma: 0.1, learning_rate: 0.1}
budget: {steps: 12_000_000}
eval: {every: 10}
