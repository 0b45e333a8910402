per: false                # prioritised replay,
per_alpha: 0.6            # with priorities of the error to this power
per_beta: 0.4             # the first strength of its importance weights,
per_beta_updates: 100_000 # which rises to 1 over this many updates
