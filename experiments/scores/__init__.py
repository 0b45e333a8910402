"""What the algorithms reach: the presets and their targets, the studies, and baselines."""
