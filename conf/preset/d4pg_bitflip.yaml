# Returns of several steps follow the exploring policy, whose wrong flips mislead a relabelled goal.
# So they span two steps here, with little exploration and a short horizon.
defaults: [ddpg_bitflip]
algo:
  n_step: 2
  gamma: 0.8
  value_min: -5.0
  action_l2: 0.3
  random_share: 0.1
budget: {steps: 200_000}
