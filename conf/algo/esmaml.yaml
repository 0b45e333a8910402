# ES-MAML (Song et al. 2020): it evolves the start from which a few inner steps adapt to each task.
name: esmaml
outer: openes             # the strategy that searches for the start, whose keys apply too:
                          # openes, cma, ars, pgpe, ga, random, or es for your own
episodes: 4               # Its inner steps make a generation costly enough as it is.
double_episodes_at: []
double_steps_at: []
averaging: 0.0
inner:
  steps: 2                # of adaptation, for each candidate on each task
  test_steps: null        # in validation and the test; null takes `steps`
  population: 16          # perturbations in a step, with one episode each; even
  sigma: 0.1              # of those perturbations
  learning_rate: 0.1      # about how far a step moves along the gradient
  trials: 4               # adaptations to each task in validation and the test, which share its episodes
