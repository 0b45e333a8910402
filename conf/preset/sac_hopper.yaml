algo: {episodes: 2, updates_per_step: 0.3, n_step: 3, temperature: 0.03, warmup_steps: 10_000}
env: {shaping: {reward_scale: 0.1}}   # a critic takes long to grow values in the hundreds
budget: {steps: 500_000}
eval: {every: 20, validation_episodes: 10}
