defaults: [_evolution_walker]
algo: {population: 256, double_episodes_at: []}
model: {name: mlp, hidden: [16]}
env: {shaping: {max_steps: 1000}}
budget: {steps: 100_000_000}
eval: {every: 20}
