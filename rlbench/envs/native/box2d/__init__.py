"""Gymnasium's Box2D walkers and landers, on our rigid-body solver."""
