name: multiprocess
workers: null             # processes; null takes the cores that this process may use
retries: 3                # of a task whose worker died or timed out
task_timeout: null        # seconds; allow for a worker's start and for compiling kernels
