# D4PG, less one part at a time.
grid:
  env: [pendulum, lander]
  seed: [0, 1, 2, 3, 4]
settings:                 # for every run
  algo: d4pg
variants:                 # each gets its label as algo.name
  d4pg: {}
  scalar_critic: {algo.critic: scalar}
  one_step: {algo.n_step: 1}
  uniform_replay: {algo.per: false}
budgets:
  pendulum: {steps: 12_000}
  lander: {steps: 1_200_000}
jobs: auto
