algo: {lanes: 4, steps: 4000, gamma: 0.98, gae_lambda: 0.92, learning_rate: 0.0005, decay_steps: 3_000_000}
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 2_500_000}
eval: {every: 20, validation_episodes: 10}
