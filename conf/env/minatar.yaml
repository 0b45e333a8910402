name: minatar
entry_point: minatar.gym:BaseEnv
kwargs:
  game: breakout
  use_minimal_action_set: true
max_steps: 2000
