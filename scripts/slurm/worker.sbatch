#!/usr/bin/env bash
#SBATCH --job-name=fifteen-work
#SBATCH --requeue
#SBATCH --open-mode=append
# usage: sbatch --array=0-N --cpus-per-task=8 --mem=8G worker.sbatch FIFTEEN DIR [ARGUMENTS OF fifteen work...]
# The worker takes its threads and memory from the allocation. With exec, Slurm's SIGTERM reaches it.
set -euo pipefail
fifteen=$1 dir=$2
shift 2

# Tables are memory-mapped, so they belong on the node's own disk.
export FIFTEEN_CACHE=${FIFTEEN_CACHE:-${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/fifteen-$(id -u)}
# Long enough for a requeued server to get through the queue.
export FIFTEEN_GIVE_UP_AFTER=${FIFTEEN_GIVE_UP_AFTER:-30m}
# This is the job's only process, so it takes every CPU that the job was given, as with --exclusive.
unset SLURM_CPUS_PER_TASK
exec "$fifteen" work --address-file "$dir/address" --token-file "$dir/token" \
    --name "slurm-${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}_${SLURM_ARRAY_TASK_ID:-0}" "$@"
