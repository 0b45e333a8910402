# Four kinds of policy on a HalfCheetah with one weak motor: three that training meets, and three
# that only the test does.
grid:
  env: [halfcheetah]
  seed: [0, 1, 2]
settings:
  preset: general
  env.kwargs.motor_strength: 0.2
  env.tasks: [{}, {weak_motor: 1}, {weak_motor: 3}, {weak_motor: 5}]
  env.shaping.max_steps: 200
  eval.tasks: [{weak_motor: 0}, {weak_motor: 2}, {weak_motor: 4}]
  eval.episodes: 24
  eval.validation_episodes: 32
  eval.reference_episodes: 0
  eval.every: 40
variants:
  static: {algo: openes, model: mlp}
  recurrent: {algo: openes, model: rnn}
  hebbian: {algo: openes, model: hebbian}
  esmaml:
    algo: esmaml
    model: mlp
    algo.inner: {steps: 1, test_steps: 10, population: 8, trials: 2}
    eval.every: 20
budgets:
  halfcheetah: {steps: 50_000_000}
jobs: auto
