"""CarRacing-v3 in Numba. docs/world-models.md lists where it differs from Gymnasium's."""
