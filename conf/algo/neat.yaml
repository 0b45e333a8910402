# NEAT. The four sections below hold neat-python's own keys, and take any other that it knows.
defaults: [_evolution, _self_]
name: neat
family: neat
population: 64
episodes: 10
recurrent: false
share_splits: true                # genomes that split one link in a generation get the same node
config_file: null                 # a neat-python config file, whose values replace these

genome:
  num_hidden: 0                   # nodes at the start
  initial_connection: full_direct
  node_add_prob: 0.05             # per child
  conn_add_prob: 0.2
  node_delete_prob: 0.0           # As in the paper, genomes only grow.
  conn_delete_prob: 0.0
  single_structural_mutation: false
  compatibility_disjoint_coefficient: 1.0
  compatibility_weight_coefficient: 0.6
  activation_default: tanh
  activation_options: [tanh]
  activation_mutate_rate: 0.0
  aggregation_default: sum
  aggregation_options: [sum]
  aggregation_mutate_rate: 0.0
  enabled_default: true
  enabled_mutate_rate: 0.0
  weight_init_mean: 0.0
  weight_init_stdev: 1.0
  weight_mutate_rate: 0.8         # the chance of a Gaussian step,
  weight_mutate_power: 0.5        # and its size
  weight_replace_rate: 0.05       # the chance of a new draw instead
  weight_min_value: -30.0
  weight_max_value: 30.0
  bias_init_mean: 0.0             # as for weights
  bias_init_stdev: 1.0
  bias_mutate_rate: 0.7
  bias_mutate_power: 0.5
  bias_replace_rate: 0.05
  bias_min_value: -30.0
  bias_max_value: 30.0
  response_init_mean: 1.0         # a node's gain, fixed here
  response_init_stdev: 0.0
  response_mutate_rate: 0.0
  response_mutate_power: 0.0
  response_replace_rate: 0.0
  response_min_value: -30.0
  response_max_value: 30.0
species:
  compatibility_threshold: 3.0    # genomes further apart are different species
stagnation:
  species_fitness_func: max
  max_stagnation: 20              # generations without progress until a species dies
  species_elitism: 2              # the best species, which never do
reproduction:
  elitism: 2                      # the best of each species, copied unchanged
  survival_threshold: 0.2         # the share of each species that breeds
  min_species_size: 2
