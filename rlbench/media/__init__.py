"""Pictures, videos and traces of policies and runs."""
