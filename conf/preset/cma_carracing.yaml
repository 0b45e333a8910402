algo:
  population: 96
  episodes: 4
  double_episodes_at: [60, 100]
  sigma: 0.08
  sigma_decay: 0.99
  sigma_floor: 0.045      # the noise that remains keeps a margin against rare bad laps
  averaging: 0.92
model:
  name: world_model
  action_repeat: 2
  latent: 20
  reward_weight: 200.0
  slow_weight: 200.0      # speed shows in two pixels, which reconstruction alone leaves out of z
  # Steering, and one pedal that is gas one way and a gentle brake the other.
  initial_biases: [0.0, -0.5, 0.0]
  output_directions: [[1.0, 0.0, 0.0], [0.0, 1.0, -0.3]]
  frames: 80_000
  vision_updates: 2000
  refit_at: [20]
  exploration: 2.5
env:
  # A car that finds no new tile for a second is lost: it is charged the rest of the time at once.
  shaping: {patience: 50, cut_step_reward: -0.1}
budget: {iterations: 140}
eval: {every: 10, validation_episodes: 384}
