method: random
metric: {name: eval/return_mean, goal: maximize}
parameters:
  algo: {value: neat}
  env: {value: pendulum}
  budget.iterations: {value: 60}
  algo.species.compatibility_threshold: {min: 2.0, max: 6.0}
  algo.genome.weight_mutate_power: {min: 0.1, max: 1.0}
  algo.genome.num_hidden: {values: [0, 2, 4]}
