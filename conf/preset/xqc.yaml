# For any environment. Where steps are expensive, so are those of validation.
model: {name: mlp, hidden: [128, 128], activation: relu}
eval: {every: 50, validation_episodes: 5, actions: greedy}
budget: {steps: 100_000}
