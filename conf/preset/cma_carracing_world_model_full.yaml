# A frame costs a hundred times what it does with the compact model, so the search is smaller.
algo:
  population: 32
  episodes: 2
  hard_episodes: 0
  double_episodes_at: [70]
  sigma: 0.07
  sigma_decay: 0.99
  sigma_floor: 0.04
  averaging: 0.9
model:
  action_repeat: 3
  kl_weight: 16.0         # a frame has twelve times the compact model's numbers
  reward_weight: 2400.0
  slow_weight: 2400.0
  ignore_still_pixels: true   # such as the score, whose digits only Gymnasium draws
  initial_biases: [0.0, -0.5, 0.0]
  # The third direction frees the brake a little, so that all 867 parameters are searched.
  output_directions: [[1.0, 0.0, 0.0], [0.0, 1.0, -0.3], [0.0, 0.0, 0.1]]
  frames: 25_000
  vision_updates: 800
  memory_updates: 200
  refit_at: [15]
  exploration: 2.5
budget: {iterations: 120}
eval: {every: 10, validation_episodes: 96}
