algo: {lanes: 10, steps: 2000, gamma: 0.95, learning_rate: 0.002, decay_steps: 240_000}
budget: {steps: 200_000}
eval: {validation_episodes: 100}
