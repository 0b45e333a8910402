# CMA-ES
defaults: [_strategy, _self_]
name: cma
family: cma
sigma: 0.3                # the first step size
sigma_decay: null         # per generation, with mirrored candidates; null lets it adapt itself
sigma_floor: 0.01         # where that decay ends
diagonal: false           # adapt variances only: linear time and memory, for large models
