# What ars and openes share on the MuJoCo tasks.
algo: {population: 128, episodes: 1}
eval: {every: 20, validation_episodes: 32}
