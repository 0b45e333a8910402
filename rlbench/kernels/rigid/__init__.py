"""A small rigid-body solver with Box2D 2.3's rules, for one jointed machine on fixed terrain.

`world.py` has the order of a step. docs/physics.md says where it departs from Box2D.
"""
