defaults: [_strategy_walker]
algo:
  sigma: 0.1
  sigma_decay: 0.998
  sigma_floor: 0.04
  learning_rate: 0.03
  learning_rate_decay: 0.998
  learning_rate_floor: 0.01
