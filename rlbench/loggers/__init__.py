"""Where a run's metrics are shown: the terminal, W&B and TensorBoard."""
