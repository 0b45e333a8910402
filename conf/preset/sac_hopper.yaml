algo: {episodes: 2, updates_per_step: 0.3, n_step: 3, warmup_steps: 10_000}
budget: {steps: 500_000}
eval: {every: 20, validation_episodes: 10}
