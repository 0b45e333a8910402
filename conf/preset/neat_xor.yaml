algo:
  population: 150
  episodes: 1
  genome: {node_add_prob: 0.2, conn_add_prob: 0.5, conn_delete_prob: 0.05, node_delete_prob: 0.02}
budget: {iterations: 200}         # 30,000 evaluations; budget.target=3.9 stops once solved
eval: {every: 1, validation_episodes: 1}
