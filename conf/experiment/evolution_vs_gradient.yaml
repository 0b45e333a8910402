# Evolution against gradients at equal steps. The learners by gradient take most of the time.
grid:
  env: [pendulum, lander, walker]
  algo: [cma, openes, neat, ddpg, d4pg]
  seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
budgets:
  pendulum: {steps: 5_000_000}
  lander: {steps: 2_000_000}
  walker: {steps: 8_000_000}
jobs: auto
