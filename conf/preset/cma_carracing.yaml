algo:
  population: 48
  episodes: 2
  heats: 2
  double_episodes_at: [100, 250]
  sigma: 0.1
model:
  name: world_model
  refit_at: [30]
env:
  shaping: {patience: 50, cut_step_reward: -0.1}
budget: {iterations: 400}
eval: {every: 20, validation_episodes: 128}
