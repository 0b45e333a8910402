# For any environment, and for d4pg too; a preset for the pair goes on top.
model: {name: mlp, hidden: [128, 128], activation: relu}
budget: {steps: 200_000}
