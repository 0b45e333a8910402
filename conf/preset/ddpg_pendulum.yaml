# Also for d4pg.
algo: {warmup_steps: 1200, gamma: 0.98, learning_rate: 0.002}
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 12_000}
eval: {every: 6, validation_episodes: 100}
