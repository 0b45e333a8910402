# Also for d4pg. Only lasting pushes find the flag, hence the slow, strong noise.
algo: {episodes: 1, noise: ou, sigma: 0.8, noise_theta: 0.03, warmup_steps: 0, n_step: 10, updates_per_step: 0.25, gamma: 0.995}
model: {name: mlp, hidden: [64, 64], activation: relu}
budget: {steps: 50_000}
eval: {every: 4}
