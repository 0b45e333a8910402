# For commdqn, commac, dial and rial. Remembering who has visited needs memory and a delay.
algo:
  message_size: 1
  delay: 1
  memory: 1
  episodes: 64
  updates: 1
  gamma: 1.0
  optimiser: adam
  learning_rate: 0.002
  momentum: 0.9
  target_every: 25
model: {hidden: [64, 64]}
budget: {iterations: 800}
eval: {every: 50, validation_episodes: 1000, episodes: 1000}
