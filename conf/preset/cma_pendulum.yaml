defaults: [_evolution_pendulum]
algo: {sigma: 0.5}
