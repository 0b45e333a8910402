defaults: [_evolution, _self_]
averaging: 0.0            # the policy is the mean's moving average, with this decay per generation
inner: null               # how candidates adapt to each task, which algo=esmaml sets
