"""Gymnasium's MuJoCo locomotion tasks, on the engine in `kernels/articulated`."""
