# For any environment; a preset for the pair goes on top.
model: {name: mlp, hidden: [64, 64], activation: tanh}
eval: {every: 10}
