algo:
  population: 150
  episodes: 1
  normalise: false
  genome:
    node_add_prob: 0.03
    node_delete_prob: 0.02
    conn_delete_prob: 0.02
    bias_init_stdev: 0.0          # the task is symmetric, so a bias can only hurt
    bias_mutate_rate: 0.0
    bias_replace_rate: 0.0
budget: {iterations: 20}          # budget.target=100000 stops once solved
eval: {every: 1, validation_episodes: 1, episodes: 1}   # every episode is the same
