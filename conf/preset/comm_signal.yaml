# For commdqn and commac.
algo: {episodes: 16, epsilon_steps: 2000}
model: {hidden: [32, 32]}
budget: {iterations: 100}
eval: {validation_episodes: 200, episodes: 1000}
