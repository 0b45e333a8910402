defaults: [_mujoco_evolution]
algo: {top_directions: 16, sigma: 0.03, learning_rate: 0.02}
env: {shaping: {max_steps: 300}}   # A gait shows its worth long before step 1,000.
budget: {steps: 60_000_000}
eval: {every: 50}
