# Everything in this process, for debuggers and profilers.
name: local
