algo: {population: 64, episodes: 8, sigma: 0.08, averaging: 0.8}
model:
  action_repeat: 4        # In fewer, larger steps an action's effect stands out from the codes' noise.
  latent: 20
  reward_weight: 200.0
  slow_weight: 200.0
  initial_biases: [0.0, -0.5, 0.0]
  output_directions: [[1.0, 0.0, 0.0], [0.0, 1.0, -0.3]]
  whiten_search: false
  frames: 31_250          # eight rounds
  vision_updates: 1000
  learning_rate: 0.004
  exploration: 1.5
  exploration_smoothing: 0.7   # Lasting noise hides what each action does.
  temperature: 0.7
  dream_generations: 30
  dream_length: 1000      # In a short dream a crash costs little, and the car drives too fast.
env: {shaping: {patience: 32, reward_min: -1}}
budget: {steps: 1_000_000}
eval: {validation_episodes: 128}
