# For any environment; a preset for the pair goes on top.
model: {hidden: [64, 64], activation: relu}
budget: {steps: 500_000}
