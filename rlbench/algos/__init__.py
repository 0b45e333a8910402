"""Algorithms. They know nothing of files, budgets, loggers or Hydra."""
