algo: {population: 64, episodes: 16, sigma: 0.5, averaging: 0.7}
model: {name: mlp, hidden: [8]}
env: {shaping: {max_steps: 400}}   # hovering wastes time
budget: {iterations: 150}
eval: {validation_episodes: 64}
