algo: {memory: 1, delay: 1, lanes: 64, steps: 2048, batch_size: 1024, epochs: 3, decay_steps: 2_000_000}
model: {hidden: [64]}
budget: {steps: 2_000_000}
eval: {episodes: 1000, validation_episodes: 200, every: 20}
