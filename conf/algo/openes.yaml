# OpenAI-ES
defaults: [_search, _self_]
name: openes
family: openes
population: null          # even: candidates come in mirrored pairs
sigma: null               # of the noise; null is 0.3 to 0.1, by the number of weights
sigma_decay: 0.998        # per generation,
sigma_floor: 0.01         # down to this
learning_rate: null       # a third of sigma
learning_rate_decay: 0.998
learning_rate_floor: 0.001
optimiser: adam           # or sgd
weight_penalty: 0.01      # fitness loses this times the mean squared weight; less if it spans under 1
