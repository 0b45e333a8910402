algo: {population: 128, episodes: 8, sigma: 0.2, learning_rate: 0.1, averaging: 0.5}
env: {shaping: {max_steps: 400}}   # hovering wastes time
budget: {iterations: 120}
eval: {validation_episodes: 64}
