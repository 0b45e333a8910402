# On any images.
algo: {epochs: 4}
model: {channels: [16, 32], hidden: [128]}
