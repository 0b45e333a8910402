name: doom_cover
entry_point: rlbench.envs.doom:take_cover
max_steps: 2100
reuse: true
