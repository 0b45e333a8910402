#!/bin/bash
# One MPI run that requeues itself until it is done. Submit it from your project's folder, with
# rlbench's environment active. It has not been tried on a real cluster.
#SBATCH --job-name=rlbench
#SBATCH --ntasks=65
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# SIGUSR1 reaches the ranks two minutes before the limit: the root saves, and exits with 143.
#SBATCH --signal=USR1@120

srun python -m rlbench launcher=mpi algo=cma env=walker \
    algo.population=256 env.lanes_per_task=4 budget.steps=2e9
status=$?

if [ "$status" -eq 143 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
