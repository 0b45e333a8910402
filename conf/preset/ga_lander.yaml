algo: {population: 128, episodes: 8, heats: 2}
model: {name: mlp, hidden: [8]}
env: {shaping: {max_steps: 400}}   # hovering wastes time
budget: {iterations: 100}
eval: {every: 4, validation_episodes: 128}
