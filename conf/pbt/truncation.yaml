# Population-based training around any algorithm. An iteration is then a round.
name: truncation
members: 8
iterations: 10            # of each member's own, per round
episodes: 20              # validation episodes that rank the members
share: 0.2                # of members, at least one, that copy from as many of the best; 0 for none
margin: 1.0               # standard errors by which a member must lead another, to be copied by it
resample: 0.25            # the share of changes that are drawn afresh between the bounds
replay_size: 50_000       # of a replay, at most, since a member's state travels every round
tune:                     # keys of algo; members start evenly spread between the bounds; null drops one
  learning_rate:
    low: 1.0e-5
    high: 1.0e-1
    step: factor          # times 1 ± size; or lognormal; or additive, with size as a share of the range
    size: 0.2
