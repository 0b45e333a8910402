"""Playing batches of episodes."""
