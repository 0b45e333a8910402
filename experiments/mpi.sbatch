#!/bin/bash
# One MPI run that requeues itself until it is done. Submit it from your project's folder, with
# rlbench's environment active. Options before the file's name replace those below, and settings
# after it go to rlbench:
#
#   sbatch --ntasks=33 experiments/mpi.sbatch seed=1
#
#SBATCH --job-name=rlbench
#SBATCH --ntasks=65
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# SIGUSR1 reaches the ranks two minutes before the limit: the root saves, and exits with 143.
#SBATCH --signal=USR1@120

# Open MPI needs the pmix plugin, and MPICH pmi2: set SLURM_MPI_TYPE for that.
# 576 episodes in tasks of 9 keep 64 workers busy. The time-out ends a job that has lost a host.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" python -m rlbench launcher=mpi launcher.task_timeout=600 \
    algo=cma env=carracing env.lanes_per_task=9 "$@"
status=$?

if [ "$status" -eq 143 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
