defaults: [_cheap_steps]
algo: {batch_size: 512, gamma: 0.99, decay_steps: 4_000_000}
env:
  shaping: {reward_min: -10, patience: 100, min_progress: 0.5}   # at -100 for a fall, standing still wins
budget: {steps: 4_000_000}
eval: {every: 4}
