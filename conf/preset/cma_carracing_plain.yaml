# With preset=cma_carracing_plain: no key here knows what a car's actions do.
algo:
  population: 96
  episodes: 2
  hard_episodes: 2
  double_episodes_at: [110]
  sigma: 0.1
  sigma_decay: 0.988
  sigma_floor: 0.035
  averaging: 0.92
model:
  name: world_model
  action_repeat: 2
  reward_weight: 200.0
  slow_weight: 200.0
  whiten_search: true
  vision_updates: 2000
  refit_at: [15, 40]
  exploration: 1.2
  exploration_smoothing: 0.8
env:
  shaping: {patience: 50, cut_step_reward: -0.1}
budget: {iterations: 180}
eval: {every: 10, validation_episodes: 384}
