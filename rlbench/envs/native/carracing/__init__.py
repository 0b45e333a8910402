"""CarRacing-v3 in Numba. docs/carracing.md lists where it differs from Gymnasium's."""
