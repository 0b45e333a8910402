algo: {lanes: 10, steps: 2000, gamma: 0.97, gae_lambda: 0.8, entropy_weight: 0.01, decay_steps: 240_000}
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 200_000}
eval: {validation_episodes: 100}
