"""Experience replay, shared by DDPG and the communicating agents."""
