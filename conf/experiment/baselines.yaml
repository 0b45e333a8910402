# Evolution beside random search and the gradient learners. Each gets steps enough to learn.
grid:
  env: [pendulum, lander, walker]
  algo: [neat, cma, openes, random, d4pg, sac, ppo]
  seed: [0, 1, 2, 3, 4]
seeds: {walker: 3}        # only so many of those
budgets:
  pendulum:
    steps: 40_000_000
    d4pg: {steps: 20_000}
    sac: {steps: 20_000}
    ppo: {steps: 300_000}
  lander:
    steps: 40_000_000
    d4pg: {steps: 1_200_000}
    sac: {steps: 1_200_000}
    ppo: {steps: 1_000_000}
  walker:
    steps: 200_000_000
    d4pg: {steps: 1_200_000}
    sac: {steps: 700_000}
    ppo: {steps: 4_000_000}
jobs: auto
