# Four kinds of policy on a HalfCheetah with one weak motor: three that training meets, and three
# that only the test does. Each has the best of a few settings, as tried on seed 1000.
grid:
  env: [halfcheetah]
  seed: [0, 1, 2]
settings:
  preset: none
  env.kwargs.motor_strength: 0.2
  env.tasks: [{}, {weak_motor: 1}, {weak_motor: 3}, {weak_motor: 5}]
  env.shaping.max_steps: 200
  eval.tasks: [{weak_motor: 0}, {weak_motor: 2}, {weak_motor: 4}]
  eval.episodes: 24
  eval.validation_episodes: 32
  eval.reference_episodes: 0
  eval.every: 40
variants:
  static: {algo: openes, model: mlp, algo.sigma: 0.05, algo.learning_rate: 0.05}
  recurrent: {algo: openes, model: rnn, algo.sigma: 0.05, algo.learning_rate: 0.02}
  hebbian: {algo: openes, model: hebbian, algo.sigma: 0.1, algo.learning_rate: 0.02}
  esmaml:
    algo: esmaml
    model: mlp
    algo.population: 32
    algo.sigma: 0.05
    algo.learning_rate: 0.04
    algo.inner: {steps: 1, test_steps: 10, population: 8, sigma: 0.03, learning_rate: 0.01, trials: 2}
    eval.every: 20
budgets:
  halfcheetah: {steps: 50_000_000}
jobs: auto
