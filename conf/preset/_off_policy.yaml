# What the learners from replay share, on any environment.
model: {name: mlp, hidden: [128, 128], activation: relu}
eval: {every: 20}
budget: {steps: 200_000}
