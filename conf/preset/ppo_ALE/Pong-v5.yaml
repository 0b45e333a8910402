# The convolutions of Mnih et al. 2013, which cost a third of their later ones.
algo:
  steps: 512
  batch_size: 128
  learning_rate: 0.0012
  decay_steps: 3_000_000
  gamma: 0.985
  entropy_weight: 0.01
model: {name: cnn, kernels: [8, 4], strides: [4, 2]}
budget: {steps: 2_600_000, target: 17.5}
eval: {every: 100, validation_episodes: 6, actions: sampled}
