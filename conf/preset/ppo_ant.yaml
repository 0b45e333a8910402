defaults: [_mujoco_ppo]
algo: {learning_rate: 0.0005, decay_steps: 20_000_000, initial_std: 0.4}
budget: {steps: 12_000_000}
