algo:
  population: 256
  episodes: 1
  heats: 2
  genome:
    node_add_prob: 0.05
    node_delete_prob: 0.02
    conn_delete_prob: 0.05
    weight_replace_rate: 0.005
    bias_replace_rate: 0.005
    weight_init_stdev: 0.1
    weight_mutate_power: 0.05
    bias_init_stdev: 0.1
    bias_mutate_power: 0.05
env:
  shaping:
    reward_min: -20       # at -100 for a fall, standing still wins; at nothing, diving does
    patience: 100
    min_progress: 0.5
    max_steps: 1000
budget: {steps: 140_000_000}
eval: {every: 10, validation_episodes: 32}
