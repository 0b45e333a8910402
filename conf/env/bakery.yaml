name: bakery
entry_point: rlbench.envs.bakery:Bakery
