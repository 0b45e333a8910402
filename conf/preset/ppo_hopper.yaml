algo: {lanes: 8, steps: 4096, epochs: 8, learning_rate: 0.0005, gamma: 0.995, decay_steps: 2_500_000}
budget: {steps: 2_000_000}
eval: {every: 10}
