"""Experience replay: the ring, its priorities, n-step returns and hindsight goals."""
