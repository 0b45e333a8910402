# `preset=ppo_atari`, tuned on Pong. A small network learns it sooner than that of Mnih et al.
model: {name: cnn, channels: [16, 32], kernels: [8, 4], strides: [4, 2], hidden: [128]}
algo:
  steps: 1024
  epochs: 2
  batch_size: 128
  learning_rate: 0.0008
  decay_steps: 3_000_000
  gamma: 0.985
  entropy_weight: 0.01
eval: {every: 150, validation_episodes: 6, actions: sampled}
budget: {steps: 3_000_000}
