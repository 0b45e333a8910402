method: bayes
metric: {name: eval/return_mean, goal: maximize}
parameters:
  algo: {value: openes}
  env: {value: pendulum}
  budget.iterations: {value: 100}
  algo.sigma: {distribution: log_uniform_values, min: 0.03, max: 1.0}
  algo.learning_rate: {distribution: log_uniform_values, min: 0.01, max: 0.3}
  model.hidden: {values: [[8], [16], [16, 16]]}
