# Three kinds of evolution on two small tasks, in under three minutes on two cores.
grid:                     # every combination is a run, with its pair's preset
  env: [cartpole, pendulum]
  algo: [cma, openes, neat]
  seed: [0, 1, 2]
budgets:                  # the same for every algorithm on an environment
  cartpole: {steps: 1_000_000}
  pendulum: {steps: 10_000_000}
jobs: auto                # runs side by side: a number, or one per core
