# On any images.
algo: {epochs: 3, learning_rate: 0.0007}
model: {channels: [16, 32], hidden: [128]}
