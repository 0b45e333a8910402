algo: {episodes: 1}
env:
  shaping:
    reward_min: -20       # at -100 for a fall, standing still wins; at nothing, diving does
    patience: 100
    min_progress: 0.5
eval: {validation_episodes: 32}
