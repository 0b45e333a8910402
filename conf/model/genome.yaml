# NEAT's networks, which it grows by itself: see algo.genome.
name: genome
init_from: null           # a run folder or policy file whose network the first genomes descend from
