# It is learned in a few thousand steps, so the run is short and its warm-up too.
algo: {warmup_steps: 1200}
budget: {steps: 14_000}
eval: {every: 6, validation_episodes: 100}
