algo:
  episodes: 32
  message_size: 16        # with spare symbols, two doors rarely share one
  memory: 0
  on_policy: false        # a small replay lets a chance code last long enough to catch on
  replay_size: 1000
  updates: 8
  optimiser: adam
  learning_rate: 0.002
  momentum: 0.9
  target_every: 10
  epsilon_start: 0.5
  epsilon_end: 0.2
  epsilon_steps: 5000
model: {hidden: [64, 64]}
budget: {iterations: 120}
eval: {every: 10, validation_episodes: 200, episodes: 1000}
