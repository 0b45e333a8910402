"""The process and its surroundings: the machine, signals, files and plain data."""
