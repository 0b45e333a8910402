# With preset=cma_carracing_plain: no key here knows what a car's actions do.
defaults: [_carracing]
algo:
  hard_episodes: 2
  double_episodes_at: [110]
  sigma: 0.1
  sigma_decay: 0.988
  sigma_floor: 0.035
model: {vision_updates: 2000, refit_at: [15, 40]}
budget: {iterations: 180}
