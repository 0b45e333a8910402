algo: {epochs: 4, batch_size: 1024, learning_rate: 0.003}
model: {hidden: [32]}
