"""Evolution strategies and NEAT."""
