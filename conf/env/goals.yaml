name: goals
id: rlbench/Goals
kwargs:
  goal: null              # [x, y]; null takes the four at (±0.8, ±0.8) as its tasks
