name: walker_hardcore
id: BipedalWalkerHardcore-v3
reuse: false              # a used instance plays the same seed differently
