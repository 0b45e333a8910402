algo: {population: 128, episodes: 16, genome: {num_hidden: 4}}
env: {shaping: {max_steps: 70}}   # short episodes pay for a quick swing-up, not for spinning
budget: {iterations: 200}
eval: {every: 4, validation_episodes: 200}
