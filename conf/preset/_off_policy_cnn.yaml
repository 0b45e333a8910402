# What the learners from replay share, on any images.
algo: {replay_size: 50_000, batch_size: 64, learning_rate: 0.0003}
model: {channels: [16, 32], hidden: [128]}
