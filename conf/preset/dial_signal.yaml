algo:
  memory: 0
  episodes: 128
  optimiser: adam
  learning_rate: 0.005
  momentum: 0.9
  target_every: 10
  dru_sigma: 1.0
  epsilon_start: 1.0      # the chooser learns most from trying every door
  epsilon_end: 1.0
budget: {iterations: 300}
eval: {validation_episodes: 200, episodes: 1000}
