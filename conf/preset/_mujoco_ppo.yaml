defaults: [_cheap_steps]
algo: {gamma: 0.99}
model: {name: mlp, activation: relu}
