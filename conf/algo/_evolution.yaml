population: 32            # candidates per generation
episodes: 4               # per candidate, on seeds that the whole generation shares
double_episodes_at: []    # generations from which `episodes` doubles, as differences get finer
double_steps_at: []       # episodes begin short, and their limit doubles in these generations until it is whole
hard_episodes: 0          # more episodes per candidate, on the seeds that earlier generations did worst on
fixed_seeds: false        # every generation plays the same episodes as the first
heats: 1                  # rounds of successive halving: the better half plays `episodes` more
normalise: true           # scale observations by their running statistics
