algo: {updates_per_step: 0.4, temperature: 0.03, tau: 0.01, warmup_steps: 10_000}
env: {shaping: {reward_scale: 0.1}}   # a critic takes long to grow values in the hundreds
budget: {steps: 500_000}
eval: {validation_episodes: 5}
