# Drifting off the track takes hundreds of steps, hence the long returns.
algo: {episodes: 1, n_step: 10, gamma: 0.995, warmup_steps: 1000, epsilon_steps: 10_000}
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 70_000}
eval: {every: 3, validation_episodes: 100}
