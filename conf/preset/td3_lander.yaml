algo: {episodes: 4, updates_per_step: 0.25, n_step: 5, sigma: 0.2, warmup_steps: 10_000, batch_size: 128, tau: 0.02}
model: {name: mlp, hidden: [64, 64], activation: relu}
env: {shaping: {max_steps: 500}}   # hovering wastes time
budget: {steps: 300_000}
eval: {every: 5, validation_episodes: 64}
