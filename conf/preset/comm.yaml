# For commdqn, commac, dial and rial on any environment; a preset for the pair goes on top.
model: {hidden: [128, 128], activation: relu}
budget: {iterations: 1000}
eval: {every: 25}
