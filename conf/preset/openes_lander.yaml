defaults: [_evolution_lander]
algo: {population: 128, episodes: 8, sigma: 0.2, learning_rate: 0.1, averaging: 0.5}
budget: {iterations: 120}
