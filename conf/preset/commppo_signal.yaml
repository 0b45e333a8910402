algo: {delay: 1, steps: 256, lanes: 128}
budget: {steps: 20_000}
eval: {episodes: 1000, validation_episodes: 200}
