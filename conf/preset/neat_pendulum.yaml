algo:
  population: 128
  episodes: 16
  species: {compatibility_threshold: 4.5}
  genome:
    num_hidden: 4
    node_add_prob: 0.05
    node_delete_prob: 0.02
    conn_delete_prob: 0.02
    weight_mutate_power: 0.3
    bias_mutate_power: 0.3
    weight_replace_rate: 0.01
    bias_replace_rate: 0.01
env: {shaping: {max_steps: 70}}   # short episodes pay for a quick swing-up, not for spinning
budget: {iterations: 170}
eval: {every: 2, validation_episodes: 400}
