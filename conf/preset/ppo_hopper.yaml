defaults: [_mujoco_ppo]
algo: {gamma: 0.995, decay_steps: 8_000_000}
model: {name: mlp, activation: tanh}
budget: {steps: 8_000_000}
