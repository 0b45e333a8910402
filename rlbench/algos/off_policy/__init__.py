"""DDPG and D4PG: one learner, made of parts, in two topologies."""
