# OpenAI-ES
defaults: [_strategy, _self_]
name: openes
family: openes
population: 64            # even: candidates come in mirrored pairs
sigma: 0.1                # of the noise
sigma_decay: 0.999        # per generation,
sigma_floor: 0.01         # down to this
learning_rate: 0.03
learning_rate_decay: 0.999
learning_rate_floor: 0.001
optimiser: adam           # or sgd
weight_penalty: 0.01      # fitness loses this times the mean squared weight; less if it spans under 1
