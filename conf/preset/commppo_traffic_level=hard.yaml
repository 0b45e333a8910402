algo:
  message_size: 48
  learning_rate: 0.0016
  decay_steps: 3_600_000
  value_weight: 5.0
  entropy_weight: 0.0
  barrier_weight: 0.01    # Under an entropy bonus, braking dies out at some crossings before it pays.
  gamma: 0.97             # On these long routes, less pays a car to put off the junction for ever.
model: {hidden: [96, 64]}
# A car cannot see its age. Charged by it, waiting near the entry looks cheaper than driving on.
env: {shaping: {reward_min: -6, reward_max: -0.3}}
budget: {steps: 3_600_000}
eval: {every: 60}
