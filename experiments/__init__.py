"""Measurements behind the docs. Run each from the repository root with `python -m`."""
