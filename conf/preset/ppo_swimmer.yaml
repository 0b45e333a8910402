defaults: [_cheap_steps]
algo:
  lanes: 16
  steps: 16_000
  decay_steps: 8_000_000
  gamma: 0.9999           # A stroke pays off only much later.
  gae_lambda: 0.98
budget: {steps: 8_000_000}
eval: {every: 10}
