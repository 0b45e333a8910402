algo: {episodes: 2, sigma: 0.2, learning_rate: 0.1}
env: {shaping: {max_steps: 400}}   # hovering wastes time
budget: {iterations: 70}
eval: {validation_episodes: 32}
