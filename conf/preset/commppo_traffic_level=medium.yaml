algo: {decay_steps: 900_000}
budget: {steps: 900_000}
eval: {every: 40}
