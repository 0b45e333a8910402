# With model.dream=true, on any environment; dream_<env>.yaml goes on top.
algo: {double_episodes_at: [], hard_episodes: 0}
model: {memory: 64, memory_updates: 2000, refit_at: []}
budget: {steps: 1_000_000}
eval: {every: 1}
