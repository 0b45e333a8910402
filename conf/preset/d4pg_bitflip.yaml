# Returns of several steps follow the exploring policy, whose wrong flips mislead a relabelled goal.
# So they span two steps here, with little exploration and a short horizon.
algo:
  her: true
  n_step: 2
  gamma: 0.8
  value_min: -5.0
  value_max: 0.0          # no reward is positive
  action_l2: 0.3
  random_share: 0.1
  warmup_steps: 1000
  episodes: 8
budget: {steps: 200_000}
eval: {every: 20, validation_episodes: 100}
