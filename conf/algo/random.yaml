# Random search: the best of independent draws.
defaults: [_strategy, _self_]
name: random
family: random
population: 64
sigma: 1.0                # of the draws, around the model's first weights
