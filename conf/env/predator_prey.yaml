name: predator_prey
id: rlbench/PredatorPrey
api: pettingzoo
kwargs:
  size: 10                # of the square grid; an episode has four times as many steps at most
  predators: 5
  vision: 1               # how many cells a predator sees in each direction
