defaults: [_mujoco_evolution]
budget: {steps: 12_000_000}
eval: {every: 10}
