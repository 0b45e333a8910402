# On a VectorEnv that steps its lanes as arrays, episodes are cheap. Candidates do not share them
# there, so each needs more.
algo: {episodes: 8}
budget: {iterations: 250}
