defaults: [_evolution, _self_]
averaging: 0.0            # the policy is the mean's moving average, with this decay per generation
scouting: 0               # fresh seeds that the mean tries before each generation; the worst of them
hard_share: 0.5           # replace this share of the generation's seeds
