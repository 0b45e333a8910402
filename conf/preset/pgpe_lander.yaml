defaults: [_evolution_lander]
algo: {population: 128, episodes: 8, sigma_rate: 0.1, averaging: 0.5}
budget: {iterations: 120}
