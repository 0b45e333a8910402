defaults: [_evolution_walker]
algo:
  population: 128
  genome:                 # A gait needs many small weights, so little is ever taken away.
    node_add_prob: 0.02
    weight_replace_rate: 0.0
    bias_replace_rate: 0.0
    weight_init_stdev: 0.05
    weight_mutate_power: 0.015
    bias_init_stdev: 0.05
    bias_mutate_power: 0.015
  reproduction: {survival_threshold: 0.12}
budget: {steps: 50_000_000}
eval: {every: 10}
