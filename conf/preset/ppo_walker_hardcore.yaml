defaults: [_cheap_steps]
algo: {lanes: 48, steps: 12_000, epochs: 3, decay_steps: 80_000_000, entropy_weight: 0.002}
env:
  shaping:
    reward_min: -5        # with a high price on a fall, stopping at the first obstacle wins
    patience: 100
    min_progress: 0.5
budget: {steps: 80_000_000}
eval: {every: 20, validation_episodes: 128}
