# Random torques that change at every step hardly ever swing it up.
algo: {episodes: 1, n_step: 5, epsilon_repeat: 3, epsilon_steps: 20_000, warmup_steps: 10_000}
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 100_000}
eval: {every: 5, validation_episodes: 100}
