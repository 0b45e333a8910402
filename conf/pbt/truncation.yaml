# Population-based training, for the learners from replay. An iteration is then a round.
name: truncation
members: 8
iterations: 10            # of each member's own, per round
episodes: 20              # validation episodes that rank the members
share: 0.2                # of members, at least one, that copy from as many of the best; 0 for none
replay_size: 50_000       # at most, per member, since its state travels every round
tune:                     # keys of algo; members start evenly spread between the bounds; null drops one
  learning_rate:
    low: 1.0e-5
    high: 1.0e-1
    step: factor          # times 1 ± size; or lognormal; or additive, with size as a share of the range
    size: 0.2
