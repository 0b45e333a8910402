defaults: [_hindsight]
algo: {n_step: 1, episodes: 8}
budget: {steps: 40_000}
eval: {every: 20, validation_episodes: 100}
