algo:
  population: 16
  normalise: false        # a start that stays near the middle would see the goals as outliers
  sigma: 0.3
  learning_rate: 0.3
  learning_rate_decay: 0.97
  weight_penalty: 0.0
  inner: {steps: 8, population: 32, sigma: 0.3, learning_rate: 0.45, trials: 25}
model: {name: linear}
budget: {iterations: 40}
eval:
  validation_episodes: 100
  tasks: [{goal: [0.8, 0.0]}, {goal: [0.0, 0.8]}, {goal: [-0.8, 0.0]}, {goal: [0.0, -0.8]}]
