# Evolution and gradient learners on the MuJoCo tasks. Each gets steps enough to learn.
grid:
  env: [swimmer, halfcheetah, hopper, walker2d, ant]
  algo: [ars, openes, ppo, sac]
  seed: [0, 1, 2]
budgets:
  swimmer:
    steps: 12_000_000
    ppo: {steps: 8_000_000}
    sac: {steps: 500_000}
  halfcheetah:
    steps: 60_000_000
    ppo: {steps: 15_000_000}
    sac: {steps: 500_000}
  hopper:
    steps: 60_000_000
    ppo: {steps: 8_000_000}
    sac: {steps: 500_000}
  walker2d:
    steps: 60_000_000
    ppo: {steps: 10_000_000}
    sac: {steps: 1_000_000}
  ant:
    steps: 20_000_000
    ppo: {steps: 12_000_000}
    sac: {steps: 1_000_000}
jobs: auto
