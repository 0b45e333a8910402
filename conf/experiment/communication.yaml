# What messages are worth: each way of learning them, against silence.
grid:
  env: [signal, switch]
  seed: [0, 1, 2, 3, 4]
variants:
  commdqn: {algo: commdqn}
  commac: {algo: commac}
  dial: {algo: dial}
  rial: {algo: rial}
  silent: {algo: dial, algo.message: none}
budgets:
  signal: {steps: 60_000}
  switch: {steps: 500_000}
jobs: auto
