# Also for d4pg.
algo: {episodes: 2, updates_per_step: 0.4, n_step: 5, sigma: 0.15}
env: {shaping: {max_steps: 500}}   # hovering wastes time
budget: {steps: 150_000}
eval: {every: 8, validation_episodes: 32}
