name: walker
id: BipedalWalker-v3
reuse: false              # a used instance plays the same seed differently
