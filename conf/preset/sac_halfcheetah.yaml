budget: {steps: 300_000}
