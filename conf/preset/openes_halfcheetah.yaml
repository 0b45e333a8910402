defaults: [_mujoco_openes]
algo: {learning_rate: 0.03}
model: {name: mlp, hidden: [32]}
env: {shaping: {max_steps: 300}}   # A gait shows its worth long before step 1,000.
eval: {every: 50}
