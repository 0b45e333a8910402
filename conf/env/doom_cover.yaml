name: doom_cover
id: rlbench/DoomTakeCover
max_steps: 2100
reuse: true
