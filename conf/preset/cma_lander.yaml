defaults: [_evolution_lander]
algo: {population: 64, episodes: 16, sigma: 0.5, averaging: 0.7}
model: {name: mlp, hidden: [8]}
budget: {iterations: 150}
