"""The vision, memory and controller of a world model, and how they act."""
