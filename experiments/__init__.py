"""Measurements behind the docs. Run each from the repository root, as `python -m experiments.NAME`."""
