defaults: [_strategy_walker]
algo: {sigma: 0.1, averaging: 0.8}
budget: {steps: 90_000_000}
