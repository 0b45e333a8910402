algo: {lanes: 48, steps: 12_000, batch_size: 1024, epochs: 3, gamma: 0.995, decay_steps: 80_000_000, entropy_weight: 0.002}
env:
  shaping:
    reward_min: -5        # with a high price on a fall, stopping at the first obstacle wins
    patience: 100
    min_progress: 0.5
budget: {steps: 80_000_000}
eval: {every: 20, validation_episodes: 128}
