# With the general budget, a seed can end before it lands reliably.
budget: {steps: 30_000_000}
