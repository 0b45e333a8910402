# Your own Gymnasium environment: give env.id or env.entry_point.
api: gymnasium
