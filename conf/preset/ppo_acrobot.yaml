algo: {decay_steps: 400_000}
budget: {steps: 300_000}
eval: {validation_episodes: 100}
