# A population of 16 sometimes settles on a poor gait.
algo: {population: 64, episodes: 1, double_steps_at: [], sigma: 1.0}
model: {name: linear}
budget: {iterations: 50}
eval: {every: 5, validation_episodes: 8}
