# CMA-ES
defaults: [_strategy, _self_]
name: cma
family: cma
sigma: 0.3                # the first step size
diagonal: false           # adapt variances only: linear time and memory, for large models
