algo: {episodes: 16, updates: 100, gamma: 0.9, epsilon_end: 0.1, epsilon_steps: 100_000}
budget: {iterations: 150}
eval: {every: 10, validation_episodes: 64}
