# A plain genetic algorithm (Such et al. 2017).
defaults: [_strategy, _self_]
name: ga
family: ga
population: 64
sigma: 0.1                # of a mutation
parents: null             # the best, from whom all children come; null takes an eighth
finalists: null           # the best, who play again to challenge the elite; null takes a sixteenth
