defaults: [_evolution_lander]
algo: {population: 128, episodes: 8, heats: 2}
model: {name: mlp, hidden: [8]}
budget: {iterations: 100}
eval: {every: 4, validation_episodes: 128}
