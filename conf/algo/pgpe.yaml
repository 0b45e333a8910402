# PGPE (Sehnke et al. 2010) with ClipUp (Toklu et al. 2020).
defaults: [_search, _self_]
name: pgpe
family: pgpe
population: null          # even: candidates come in mirrored pairs
max_speed: 0.3            # the furthest that the mean moves in a generation; a step adds half of it
momentum: 0.9
sigma: null               # each parameter's first deviation; null puts candidates 15 max_speed away
sigma_rate: 0.5           # the learning rate of those deviations,
sigma_max_change: 0.2     # and the largest share by which one changes in a generation
