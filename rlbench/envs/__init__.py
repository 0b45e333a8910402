"""The batch interface to environments, and its backends."""
