defaults: [_mujoco_openes]
algo: {sigma: 0.02, learning_rate: 0.005}
env:
  shaping:
    reward_offset: -0.5   # With the whole bonus for being alive, standing still wins.
    max_steps: 200        # A gait shows its worth long before step 1,000.
budget: {steps: 20_000_000}
eval: {every: 40}
