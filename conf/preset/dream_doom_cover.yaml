algo: {population: 64, episodes: 16, sigma: 0.1, averaging: 0.8}
model:
  action_repeat: 4
  latent: 32
  kl_weight: 1.0          # A distant fireball is a pixel or two, and must be worth a latent.
  weigh_pixels_alike: true
  vision_updates: 3000
  memory_updates: 1500
  encoder_width: 128
  memory: 128
  frames: 40_000          # three rounds
  exploration: 3.0
  temperature: 0.35       # At 0.9 a dreamt life lasts half as long as a real one.
budget: {steps: 480_000}
eval: {validation_episodes: 64}
