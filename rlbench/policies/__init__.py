"""Policies, for one parameter set or a whole population."""
