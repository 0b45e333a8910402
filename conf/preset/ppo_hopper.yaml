defaults: [_mujoco_ppo]
algo: {gamma: 0.995, decay_steps: 8_000_000}
model: {name: mlp, activation: tanh}
env: {shaping: {reward_offset: -0.8}}   # With the whole bonus for being alive, it may learn to stand still.
budget: {steps: 8_000_000}
