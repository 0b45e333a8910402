# Strong noise from the start makes the scout repeat its first distinction in every bit. The rest
# then goes into the message's size, which a bit cannot carry. So the noise begins faint, and grows.
algo:
  memory: 0
  episodes: 128
  optimiser: adam
  learning_rate: 0.005
  momentum: 0.9
  target_every: 10
  dru_sigma: 0.2
  dru_growth: 10.0
  dru_growth_steps: 60_000
  epsilon_start: 1.0      # the chooser learns most from trying every door
  epsilon_end: 1.0
budget: {iterations: 300}
eval: {validation_episodes: 200, episodes: 1000}
