algo:
  pooling: sum            # The sum of the cars' messages can be a map of the road.
  message_size: 32
  steps: 1280
  epochs: 2
  learning_rate: 0.005
  decay_steps: 200_000
  value_weight: 3.0       # Foreseeing crashes is what first gives the messages a meaning.
  entropy_weight: 0.05
  gamma: 0.9              # A crash follows its cause within a few steps.
  gae_lambda: 0.4
env: {shaping: {reward_min: -2}}   # At the whole cost of a crash, cars learn to wait for ever.
budget: {steps: 200_000}
eval: {episodes: 1000, validation_episodes: 500, every: 20}
