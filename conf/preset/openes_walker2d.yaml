defaults: [_mujoco_evolution]
algo: {sigma: 0.05, learning_rate: 0.02}
env: {shaping: {reward_offset: -0.9}}   # With the whole bonus for being alive, standing still wins.
budget: {steps: 60_000_000}
