defaults: [_evolution_lander]
algo:
  population: 128
  episodes: 16
  heats: 2
  genome:
    node_delete_prob: 0.02
    conn_delete_prob: 0.05
    weight_replace_rate: 0.005
    bias_replace_rate: 0.005
    weight_mutate_power: 0.3
    bias_mutate_power: 0.3
budget: {iterations: 100}
eval: {every: 4, validation_episodes: 128}
