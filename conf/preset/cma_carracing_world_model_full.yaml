# A frame costs a hundred times what it does with the compact model, so the search is smaller.
algo: {population: 32, episodes: 2, double_episodes_at: [], sigma: 0.07, averaging: 0.9}
model:
  action_repeat: 3
  kl_weight: 16.0         # a frame has twelve times the compact model's numbers
  reward_weight: 2400.0
  initial_biases: [0.0, -1.0, -0.7]
  frames: 25_000
  vision_updates: 800
  memory_updates: 200
  refit_at: [12]
budget: {iterations: 100}
eval: {every: 10, validation_episodes: 32}
