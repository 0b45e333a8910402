algo:
  population: 64
  episodes: 4
  double_episodes_at: [100]
  sigma: 0.2
  averaging: 0.9
model:
  name: world_model
  refit_at: [25]
env:
  # A car that finds no new tile for a second is lost: it is charged the rest of the time at once.
  shaping: {patience: 50, cut_step_reward: -0.1}
budget: {iterations: 150}
eval: {every: 20, validation_episodes: 256, episodes: 20}
