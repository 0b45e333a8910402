# Under faint noise the agents learn to count with a message of many levels. Growing noise then
# squeezes that code into one bit.
algo:
  episodes: 128
  learning_rate: 0.003
  target_every: 20
  dru_sigma: 0.7
  dru_growth: 8.0
  dru_growth_steps: 6_000_000
  epsilon_start: 0.3      # wrong Tells on every day show what a message has to say
  epsilon_end: 0.01
  epsilon_steps: 2_000_000
model: {hidden: [32, 32]}
budget: {iterations: 9000}
eval: {every: 100, validation_episodes: 5000}
