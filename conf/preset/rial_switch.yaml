algo:
  message_size: 2         # symbols: one bit
  delay: 1
  memory: 1
  episodes: 64
  on_policy: false        # a small replay lets a chance code last long enough to catch on
  replay_size: 2000
  updates: 2
  gamma: 1.0
  optimiser: adam
  learning_rate: 0.002
  momentum: 0.9
  target_every: 25
  epsilon_start: 0.3
  epsilon_steps: 100_000
model: {hidden: [64, 64]}
budget: {iterations: 2000}
eval: {every: 100, validation_episodes: 1000, episodes: 1000}
