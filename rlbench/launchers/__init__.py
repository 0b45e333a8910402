"""Running tasks: in this process, on a process pool, over MPI or on any executor."""
