defaults: [_mujoco_evolution]
algo: {top_directions: 32, sigma: 0.025, learning_rate: 0.02}
env: {shaping: {reward_offset: -1}}   # With the bonus for being alive, standing still wins.
budget: {steps: 60_000_000}
