defaults: [_strategy_walker]
algo: {max_speed: 0.15, sigma_rate: 0.1}
