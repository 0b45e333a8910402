algo:
  population: 64
  episodes: 4
  double_episodes_at: [60, 130]
  sigma: 0.1
  averaging: 0.92
model:
  name: world_model
  action_repeat: 2
  latent: 20
  reward_weight: 200.0    # speed shows in two pixels, which reconstruction alone leaves out of z
  initial_biases: [0.0, -1.0, -0.7]   # from half throttle, the search may settle on gas against brake
  refit_at: [15]
env:
  # A car that finds no new tile for a second is lost: it is charged the rest of the time at once.
  shaping: {patience: 50, cut_step_reward: -0.1}
budget: {iterations: 190}
eval: {every: 10, validation_episodes: 384}
