algo: {episodes: 2, warmup_steps: 10_000, batch_size: 128, drift: 0.0}
env:
  shaping: {reward_min: -10, patience: 150}   # at -100 for a fall, standing still wins
budget: {steps: 700_000}
eval: {every: 8, validation_episodes: 32}
