algo:
  population: 32
  normalise: false        # a start that stays near the middle would see the goals as outliers
  sigma: 0.4
  sigma_decay: 0.999
  learning_rate: 0.4
  learning_rate_decay: 0.98
  weight_penalty: 0.0
  inner: {steps: 16, population: 16, sigma: 0.12, learning_rate: 0.15, trials: 25}
model: {name: mlp, hidden: [4]}
budget: {iterations: 40}
eval:
  validation_episodes: 100
  tasks: [{goal: [0.8, 0.0]}, {goal: [0.0, 0.8]}, {goal: [-0.8, 0.0]}, {goal: [0.0, -0.8]}]
