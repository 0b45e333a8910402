"""Learners that use each round of experience once: the driver, and PPO."""
