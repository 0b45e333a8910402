algo: {episodes: 4, updates_per_step: 0.2, n_step: 5, warmup_steps: 10_000, tau: 0.01}
model: {name: mlp, hidden: [64, 64], activation: relu}
env: {shaping: {max_steps: 500}}   # hovering wastes time
budget: {steps: 250_000}
eval: {every: 5, validation_episodes: 64}
