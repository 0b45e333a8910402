algo: {population: 64, episodes: 1, top_directions: 4, sigma: 0.03, learning_rate: 0.02}
budget: {steps: 5_000_000}
eval: {validation_episodes: 10}
