# CMA-ES
defaults: [_search, _self_]
name: cma
family: cma
sigma: null               # the first step size; null is 0.3 to 0.1, by the number of weights
sigma_decay: null         # per generation, with mirrored candidates; null lets it adapt itself
sigma_floor: 0.01         # where that decay ends
diagonal: null            # adapt variances only, in linear time and memory; null does above 1,000 parameters
