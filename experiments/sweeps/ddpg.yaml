method: bayes
metric: {name: eval/return_mean, goal: maximize}
parameters:
  algo: {value: d4pg}
  env: {value: pendulum}
  budget.steps: {value: 8000}
  algo.learning_rate: {distribution: log_uniform_values, min: 1e-4, max: 1e-2}
  algo.n_step: {values: [1, 3, 5]}
  algo.sigma: {min: 0.05, max: 0.5}
