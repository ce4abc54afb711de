#!/bin/sh
# Runs a search in as many Slurm jobs as it takes:
#
#   sbatch search.sbatch experiment.yaml [OPTION]...
#
# The options go to `perdure run`, and `perdure` must be on PATH. Change the lines below to suit, or override
# them on sbatch's command line. For GPUs, add --gpus-per-node.
#
#SBATCH --job-name=perdure
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#
# Let the job be requeued, keep the output of each, and go on if a node other than the first fails.
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --no-kill

# With exec, Slurm's signals reach Perdure and not a shell.
exec perdure run "$@" --slurm --requeue
