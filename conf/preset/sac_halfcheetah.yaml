algo: {updates_per_step: 0.4, temperature: 0.2, tau: 0.01, warmup_steps: 10_000}
budget: {steps: 500_000}
eval: {validation_episodes: 5}
