# For ppo in long runs on a compiled simulator: large rounds, each learned from only a few times.
algo:
  lanes: 32
  steps: 8192
  batch_size: 1024
  epochs: 4
  learning_rate: 0.001
  target_kl: null
  gae_lambda: 0.95
  initial_std: 0.6
  drift: 0.0
eval: {every: 20, validation_episodes: 32}
