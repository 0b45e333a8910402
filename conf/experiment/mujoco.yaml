# Evolution and gradient learners on the MuJoCo tasks. Each gets steps enough to learn, or for SAC a few minutes.
grid:
  env: [ant, swimmer, halfcheetah, hopper, walker2d]
  algo: [ars, openes, ppo, sac]
  seed: [0, 1, 2]
budgets:                  # The first number is evolution's.
  ant: {steps: 20_000_000, ppo: {steps: 12_000_000}, sac: {steps: 300_000}}
  swimmer: {steps: 12_000_000, ppo: {steps: 8_000_000}, sac: {steps: 300_000}}
  halfcheetah: {steps: 60_000_000, ppo: {steps: 15_000_000}, sac: {steps: 300_000}}
  hopper: {steps: 60_000_000, ppo: {steps: 6_000_000}, sac: {steps: 300_000}}
  walker2d: {steps: 60_000_000, ppo: {steps: 10_000_000}, sac: {steps: 300_000}}
jobs: auto
