defaults: [_evolution_pendulum]
algo:
  population: 128
  species: {compatibility_threshold: 4.5}
  genome:
    num_hidden: 4
    node_delete_prob: 0.02
    conn_delete_prob: 0.02
    weight_mutate_power: 0.3
    bias_mutate_power: 0.3
    weight_replace_rate: 0.01
    bias_replace_rate: 0.01
budget: {iterations: 170}
eval: {every: 2, validation_episodes: 400}
