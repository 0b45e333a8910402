budget: {steps: 100_000}
eval: {every: 2, validation_episodes: 100}
