algo: {population: 128, episodes: 8, averaging: 0.5}
env: {shaping: {max_steps: 400}}   # hovering wastes time
budget: {iterations: 120}
eval: {validation_episodes: 64}
