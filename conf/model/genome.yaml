# NEAT's networks, which it grows by itself: see algo.genome.
name: genome
init_from: null           # NEAT cannot start from saved weights
