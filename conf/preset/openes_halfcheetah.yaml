defaults: [_mujoco_evolution]
algo: {sigma: 0.05, learning_rate: 0.03}
model: {name: mlp, hidden: [32]}
env: {shaping: {max_steps: 300}}   # A gait shows its worth long before step 1,000.
budget: {steps: 60_000_000}
eval: {every: 50}
