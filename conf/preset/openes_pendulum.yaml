defaults: [_evolution_pendulum]
algo: {sigma: 0.3, learning_rate: 0.1}
