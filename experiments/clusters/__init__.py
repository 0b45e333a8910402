"""What a run meets on a cluster: many workers, a network, and kills."""
