algo: {episodes: 16, updates: 50, gamma: 0.9, epsilon_steps: 20_000}
budget: {iterations: 120}
eval: {every: 20}
