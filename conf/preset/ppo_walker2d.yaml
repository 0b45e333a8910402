defaults: [_mujoco_ppo]
algo: {decay_steps: 12_000_000}
budget: {steps: 10_000_000}
