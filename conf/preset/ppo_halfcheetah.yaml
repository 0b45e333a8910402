defaults: [_mujoco_ppo]
algo:
  lanes: 16
  steps: 4096
  batch_size: 512
  epochs: 5
  learning_rate: 0.0007
  decay_steps: 15_000_000
  gamma: 0.97
  gae_lambda: 0.9
  entropy_weight: 0.01    # With less, it settles early on a slower gait.
budget: {steps: 15_000_000}
eval: {every: 40}
