# NEAT, CMA-ES and OpenAI-ES at equal steps, on ten seeds.
grid:
  env: [pendulum, lander, walker]
  algo: [neat, cma, openes]
  seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
budgets:
  pendulum: {steps: 40_000_000}
  lander: {steps: 40_000_000}
  walker: {steps: 200_000_000}
jobs: auto
