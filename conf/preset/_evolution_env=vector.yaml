# On a VectorEnv that steps its lanes as arrays, episodes are cheap. Candidates do not share them
# there, so each needs many.
algo: {episodes: 64}
budget: {iterations: 100}
