algo:
  memory: 0
  episodes: 128
  optimiser: adam
  learning_rate: 0.005
  momentum: 0.9
  target_every: 10
  message_size: 16        # with spare symbols, two doors rarely share one
  epsilon_start: 0.5
  epsilon_end: 0.3
budget: {iterations: 1000}
eval: {validation_episodes: 200, episodes: 1000}
