algo: {decay_steps: 250_000}
budget: {steps: 200_000}
eval: {validation_episodes: 100}
