"""Agents that learn to communicate: commdqn, commac, DIAL and RIAL."""
