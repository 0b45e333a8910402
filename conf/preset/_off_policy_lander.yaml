# Long returns show that landing pays more than hovering. They need a replay of recent episodes.
algo:
  steps: 1024
  lanes: 16
  lag: 0
  replay_size: 100_000
  warmup_steps: 10_000
  n_step: 20
  gamma: 0.995
  batch_size: 256
  updates_per_step: 0.04
model: {name: mlp, hidden: [64, 64], activation: relu}
env:
  shaping:
    max_steps: 500        # hovering wastes time
budget: {steps: 800_000}
eval: {every: 10, validation_episodes: 64}
