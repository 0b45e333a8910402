defaults: [_carracing]
algo:
  hard_episodes: 4        # a few tracks in a hundred have a hairpin that costs a tile or the lap
  double_episodes_at: [100, 160, 240]
  sigma: 0.08
  sigma_decay: 0.99
  sigma_floor: 0.03       # the noise that remains keeps a margin against rare bad laps
model:
  # Steering, and one pedal that is gas one way and a gentle brake the other.
  initial_biases: [0.0, -0.5, 0.0]
  output_directions: [[1.0, 0.0, 0.0], [0.0, 1.6, -0.45]]
  refit_at: [10, 25, 60]
budget: {iterations: 270}
eval: {validation_episodes: 768}   # enough to tell one lost lap in a hundred from none
