algo:
  population: 96
  episodes: 2
  hard_episodes: 3        # a few tracks in a hundred have a hairpin that costs a tile or the lap
  double_episodes_at: [100, 180]
  sigma: 0.08
  sigma_decay: 0.99
  sigma_floor: 0.03       # the noise that remains keeps a margin against rare bad laps
  averaging: 0.92
model:
  name: world_model
  action_repeat: 2
  reward_weight: 200.0
  slow_weight: 200.0      # speed shows in two pixels, which reconstruction alone leaves out of z
  # Steering, and one pedal that is gas one way and a gentle brake the other.
  initial_biases: [0.0, -0.5, 0.0]
  output_directions: [[1.0, 0.0, 0.0], [0.0, 1.6, -0.45]]
  whiten_search: true
  refit_at: [10, 25, 60]
  exploration: 1.2
  exploration_smoothing: 0.8
env:
  # A car that finds no new tile for a second is lost: it is charged the rest of the time at once.
  shaping: {patience: 50, cut_step_reward: -0.1}
budget: {iterations: 230}
eval: {every: 10, validation_episodes: 384}
