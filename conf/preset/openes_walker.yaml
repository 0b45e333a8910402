defaults: [_strategy_walker]
algo:
  double_steps_at: [180, 220]   # in short episodes an upright run beats a slow crawl, which no later step would undo
  sigma: 0.1
  sigma_decay: 0.998
  sigma_floor: 0.04
  learning_rate: 0.05
  learning_rate_decay: 0.998
  learning_rate_floor: 0.01
  averaging: 0.85
env:
  shaping:
    max_steps: 1200       # once a walker arrives within this, all that it can gain is to save torque
budget: {steps: 140_000_000}
eval: {validation_episodes: 64}
