algo: {warmup_steps: 1200, gamma: 0.98, learning_rate: 0.002, tau: 0.02, sigma: 0.2}
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 14_000}
eval: {every: 4, validation_episodes: 100}
