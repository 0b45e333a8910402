algo: {population: 64, episodes: 16, sigma: 0.1, averaging: 0.8}
model:
  action_repeat: 4
  latent: 32
  kl_weight: 1.0          # A distant fireball is a pixel or two, and must be worth a latent.
  vision_updates: 3000
  learning_rate: 0.001
  encoder_width: 128
  memory: 128
  frames: 25_000
  exploration: 3.0
  temperature: 1.15
  dream_length: 400
budget: {steps: 400_000}
eval: {validation_episodes: 32}
