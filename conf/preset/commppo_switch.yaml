# Remembering who has visited needs memory and a delay.
algo: {message_size: 1, delay: 1, memory: 1, pooling: sum, gamma: 1.0, lanes: 128}
budget: {steps: 200_000}
eval: {validation_episodes: 1000, episodes: 1000}
