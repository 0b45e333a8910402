algo: {episodes: 1, updates_per_step: 0.4, tau: 0.01, warmup_steps: 10_000}
budget: {steps: 500_000}
eval: {every: 10, validation_episodes: 5}
