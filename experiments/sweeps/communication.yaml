method: grid
metric: {name: eval/return_mean, goal: maximize}
parameters:
  algo: {value: dial}
  env: {value: switch}
  algo.dru_sigma: {values: [0.5, 1.0, 2.0]}
  algo.learning_rate: {values: [5e-4, 2e-3]}
