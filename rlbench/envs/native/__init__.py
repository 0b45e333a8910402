"""Batched simulators of our own."""
