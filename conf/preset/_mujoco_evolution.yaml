# What ars and openes share on the MuJoCo tasks, whose episodes hardly differ.
algo: {population: 128, double_episodes_at: [], double_steps_at: []}
eval: {every: 20, validation_episodes: 32}
