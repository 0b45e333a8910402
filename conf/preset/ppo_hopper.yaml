budget: {steps: 6_000_000}
