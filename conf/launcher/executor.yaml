# Your own factory of a concurrent.futures.Executor.
name: executor
_target_: null            # module.factory; further keys here go to it
workers: null             # given to it as max_workers or workers, if it takes either
retries: 3                # of a task whose executor broke or timed out
task_timeout: null        # seconds
