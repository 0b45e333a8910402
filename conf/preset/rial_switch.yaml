defaults: [comm_switch]
algo:
  message_size: 2         # symbols: one bit
  on_policy: false        # a small replay lets a chance code last long enough to catch on
  replay_size: 2000
  updates: 2
  epsilon_start: 0.3
  epsilon_steps: 100_000
budget: {iterations: 2000}
eval: {every: 100}
