# What ppo shares on the MuJoCo tasks. Steps are cheap there, so each is learned from only a few times.
algo: {lanes: 32, steps: 8192, batch_size: 1024, epochs: 4}
model: {name: mlp, hidden: [64, 64], activation: relu}
eval: {every: 20, validation_episodes: 32}
