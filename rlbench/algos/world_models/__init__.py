"""World Models: learn to see and to remember, then evolve a small controller."""
