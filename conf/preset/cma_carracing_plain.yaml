# With preset=cma_carracing_plain: no key here knows what a car's actions do.
algo:
  population: 128
  episodes: 4
  double_episodes_at: [80, 130]
  sigma: 0.1
  sigma_decay: 0.992
  sigma_floor: 0.045
  averaging: 0.92
model:
  name: world_model
  action_repeat: 2
  latent: 20
  reward_weight: 200.0
  slow_weight: 200.0
  frames: 80_000
  vision_updates: 2000
  refit_at: [25]
  exploration: 2.5
env:
  shaping: {patience: 50, cut_step_reward: -0.1}
budget: {iterations: 180}
eval: {every: 10, validation_episodes: 384}
