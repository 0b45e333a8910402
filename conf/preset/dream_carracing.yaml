algo: {population: 64, episodes: 8, sigma: 0.08, averaging: 0.8}
model:
  action_repeat: 2
  latent: 20
  reward_weight: 200.0
  slow_weight: 200.0
  initial_biases: [0.0, -0.5, 0.0]
  output_directions: [[1.0, 0.0, 0.0], [0.0, 1.0, -0.3]]
  frames: 62_500          # eight rounds
  exploration: 2.5
  dream_length: 200
env: {shaping: {patience: 50, reward_min: -1}}
budget: {steps: 1_000_000}
eval: {validation_episodes: 128}
