algo: {pooling: attention, lanes: 64, steps: 1280, epochs: 2, gamma: 0.95, decay_steps: 600_000}
env: {shaping: {curriculum_steps: 100_000}}
budget: {steps: 600_000}
eval: {episodes: 1000, validation_episodes: 500, every: 20}
