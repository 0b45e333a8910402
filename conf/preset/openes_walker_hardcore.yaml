algo:
  population: 256
  episodes: 2
  double_episodes_at: [600, 1500, 3000]
  double_steps_at: []
  sigma: 0.1
  sigma_decay: 0.999
  sigma_floor: 0.04
  learning_rate: 0.03
  learning_rate_decay: 0.999
  learning_rate_floor: 0.005
  averaging: 0.8
model: {name: mlp, hidden: [32, 32]}
env:
  lanes_per_task: 256
  shaping:
    reward_min: -5        # with a high price on a fall, stopping at the first obstacle wins
    patience: 100
    min_progress: 0.5
budget: {steps: 3_000_000_000}
eval: {every: 25, validation_episodes: 128}
