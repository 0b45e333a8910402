algo:
  population: 128
  episodes: 1
  genome:                 # A gait needs many small weights, so little is ever taken away.
    node_add_prob: 0.02
    node_delete_prob: 0.0
    conn_delete_prob: 0.0
    enabled_mutate_rate: 0.0
    weight_replace_rate: 0.0
    bias_replace_rate: 0.0
    weight_init_stdev: 0.05
    weight_mutate_power: 0.015
    bias_init_stdev: 0.05
    bias_mutate_power: 0.015
  reproduction: {survival_threshold: 0.12}
env:
  shaping:
    reward_min: -20       # at -100 for a fall, standing still wins; at nothing, diving does
    patience: 100
    min_progress: 0.5
budget: {steps: 50_000_000}
eval: {every: 10, validation_episodes: 32}
