# The setting of pyribs' lander tutorial.
algo:
  variant: cma_me
  population: 150
  emitters: 5
  episodes: 1
  fixed_seeds: true
  sigma: 1.0
  normalise: false
model: {name: linear}
budget: {iterations: 300}
eval: {every: 25}
