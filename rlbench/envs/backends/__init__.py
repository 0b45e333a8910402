"""Other libraries' environments behind the batch interface."""
