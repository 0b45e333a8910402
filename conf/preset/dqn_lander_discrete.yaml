algo: {episodes: 4, n_step: 5, epsilon_steps: 50_000, duelling: true}
model: {name: mlp, hidden: [64, 64], activation: relu}
env: {shaping: {max_steps: 500}}   # hovering wastes time
budget: {steps: 400_000}
eval: {every: 5, validation_episodes: 64}
