algo: {episodes: 16}
env: {shaping: {max_steps: 70}}   # short episodes pay for a quick swing-up, not for spinning
budget: {iterations: 400}
eval: {every: 20, validation_episodes: 200}
