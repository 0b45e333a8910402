"""What the single-agent gradient learners share: networks, their inputs, and exploring."""
