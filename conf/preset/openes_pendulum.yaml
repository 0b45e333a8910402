algo: {episodes: 16, sigma: 0.3, learning_rate: 0.1}
env: {shaping: {max_steps: 70}}   # short episodes pay for a quick swing-up, not for spinning
budget: {iterations: 400}
eval: {every: 20, validation_episodes: 200}
