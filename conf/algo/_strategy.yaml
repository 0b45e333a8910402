defaults: [_evolution, _self_]
averaging: 0.0            # the policy is the mean's moving average, with this decay per generation
