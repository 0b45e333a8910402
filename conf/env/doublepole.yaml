name: doublepole
id: rlbench/DoublePole
kwargs:
  velocities: true        # false hides them, so that the policy needs memory
