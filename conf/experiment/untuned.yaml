# Six algorithms with their general settings alone: on six built-in tasks, and six as users bring them.
grid:
  env:
    - pendulum
    - acrobot
    - mountaincar
    - lander_discrete
    - hopper
    - walker
    - bakery
    - doorkey
    - minatar
    - FrozenLake8x8-v1
    - Taxi-v4
    - dmc
  algo: [ppo, dqn, sac, xqc, cma, openes]
  seed: [0, 1, 2]
settings:
  preset: general
budgets:                  # The first number is evolution's.
  pendulum: {steps: 30_000_000, ppo: {steps: 500_000}, sac: {steps: 20_000}, xqc: {steps: 10_000}}
  acrobot: {steps: 20_000_000, ppo: {steps: 500_000}, dqn: {steps: 200_000}}
  mountaincar: {steps: 10_000_000, ppo: {steps: 500_000}, sac: {steps: 50_000}, xqc: {steps: 30_000}}
  lander_discrete: {steps: 30_000_000, ppo: {steps: 2_000_000}, dqn: {steps: 600_000}}
  hopper: {steps: 60_000_000, ppo: {steps: 4_000_000}, sac: {steps: 300_000}, xqc: {steps: 100_000}}
  walker: {steps: 80_000_000, ppo: {steps: 4_000_000}, sac: {steps: 300_000}, xqc: {steps: 100_000}}
  bakery: {steps: 1_500_000, ppo: {steps: 300_000}, sac: {steps: 50_000}, xqc: {steps: 20_000}}
  doorkey: {steps: 600_000, ppo: {steps: 200_000}, dqn: {steps: 150_000}}
  minatar: {steps: 2_000_000, ppo: {steps: 2_000_000}, dqn: {steps: 600_000}}
  FrozenLake8x8-v1: {steps: 3_000_000, ppo: {steps: 1_000_000}, dqn: {steps: 300_000}}
  Taxi-v4: {steps: 3_000_000, ppo: {steps: 1_000_000}, dqn: {steps: 300_000}}
  dmc: {steps: 8_000_000, ppo: {steps: 3_000_000}, sac: {steps: 300_000}, xqc: {steps: 100_000}}
jobs: auto
