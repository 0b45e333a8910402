algo:
  message_size: 32
  episodes: 32
  updates: 100
  batch_size: 64
  learning_rate: 0.002
  gamma: 0.9
model: {hidden: [64, 64]}
env: {shaping: {reward_min: -2}}
budget: {steps: 200_000}
eval: {episodes: 1000, validation_episodes: 500, every: 40}
