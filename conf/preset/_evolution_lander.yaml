env: {shaping: {max_steps: 400}}   # hovering wastes time
eval: {validation_episodes: 64}
