# Long returns show that landing pays more than hovering. They need a replay of recent episodes.
algo:
  episodes: 8
  lag: 0
  replay_size: 100_000
  warmup_steps: 10_000
  n_step: 20
  gamma: 0.995
  batch_size: 256
  updates_per_step: 0.04
  learning_rate: 0.002
  target_every: 50
  duelling: true
  epsilon_end: 0.03
  epsilon_steps: 50_000
model: {name: mlp, hidden: [64, 64], activation: relu}
env:
  shaping:
    max_steps: 500        # hovering wastes time
    reward_scale: 0.05    # a critic takes long to grow values in the hundreds
budget: {steps: 2_000_000}
eval: {every: 3, validation_episodes: 64}
