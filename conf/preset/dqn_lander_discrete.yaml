# With the general budget, a seed can end before it lands reliably.
budget: {steps: 600_000}
