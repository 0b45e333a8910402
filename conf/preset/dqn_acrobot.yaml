algo:
  episodes: 4
  replay_size: 30_000
  n_step: 20
  updates_per_step: 0.08
  learning_rate: 0.001
  target_every: 100
  warmup_steps: 10_000
  epsilon_end: 0.02
  epsilon_steps: 50_000
  epsilon_repeat: 3       # Random torques that change at every step hardly ever swing it up.
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 150_000}
eval: {every: 3, validation_episodes: 100}
