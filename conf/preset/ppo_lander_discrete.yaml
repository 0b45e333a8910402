algo: {lanes: 32, steps: 4096, epochs: 6, gamma: 0.995, entropy_weight: 0.003, decay_steps: 1_100_000}
env: {shaping: {max_steps: 500}}   # hovering wastes time
budget: {steps: 1_000_000}
eval: {every: 5, validation_episodes: 64}
