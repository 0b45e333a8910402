algo: {population: 16, episodes: 1, top_directions: 4, sigma: 0.025, learning_rate: 0.01}
env: {shaping: {reward_offset: -1}}   # With the bonus for being alive, standing still wins.
budget: {steps: 4_000_000}
eval: {every: 25, validation_episodes: 10}
