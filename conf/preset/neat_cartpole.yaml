budget: {iterations: 20}
eval: {every: 2, validation_episodes: 100}
