name: mpi
workers: null             # ranks to spawn; null is one per core, or under mpiexec all but the root
task_timeout: null        # seconds after which to save and abort; set it where a host can be lost
