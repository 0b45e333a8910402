algo: {epsilon_steps: 20_000}
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 80_000}
eval: {validation_episodes: 100}
