defaults: [_mujoco_evolution]
algo: {top_directions: 24, sigma: 0.02, learning_rate: 0.015}
env:
  shaping:
    reward_offset: -1     # With the bonus for being alive, standing still wins.
    max_steps: 200        # A gait shows its worth long before step 1,000.
budget: {steps: 20_000_000}
eval: {every: 40}
