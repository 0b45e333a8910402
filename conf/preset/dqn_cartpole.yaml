algo: {warmup_steps: 1000, epsilon_steps: 10_000}
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 60_000}
eval: {every: 3, validation_episodes: 100}
