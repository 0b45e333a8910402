# What the presets of the compact world model share. No key here knows what a car's actions do.
algo: {population: 96, episodes: 2, averaging: 0.92}
model:
  name: world_model
  action_repeat: 2
  reward_weight: 200.0
  slow_weight: 200.0      # speed shows in two pixels, which reconstruction alone leaves out of z
  whiten_search: true
  exploration: 1.2
  exploration_smoothing: 0.8
env:
  # A car that finds no new tile for a second is lost: it is charged the rest of the time at once.
  shaping: {patience: 50, cut_step_reward: -0.1}
eval: {every: 10, validation_episodes: 384}
