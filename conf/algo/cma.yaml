# CMA-ES
defaults: [_strategy, _self_]
name: cma
family: cma
sigma: 0.3                # the first step size
sigma_decay: null         # per generation, with mirrored candidates; null lets it adapt itself
sigma_floor: 0.01         # where that decay ends
diagonal: null            # adapt variances only, in linear time and memory; null does above 6,000 parameters
