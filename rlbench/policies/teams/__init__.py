"""The networks, messages and policy of agents that communicate."""
