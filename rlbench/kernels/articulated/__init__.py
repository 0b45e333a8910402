"""MuJoCo's dynamics for a tree of joints, as staged code with one robot in each lane.

`pipeline.py` calls the stages in their order, and `docs/mujoco.md` derives them.
"""
