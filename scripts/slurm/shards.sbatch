#!/usr/bin/env bash
#SBATCH --job-name=fifteen-shard
#SBATCH --cpus-per-task=8
#SBATCH --requeue
#SBATCH --open-mode=append
# A count with no server: each task of an array from 0 counts one shard, and resumes if requeued.
# usage: sbatch --array=0-15 --mem=8G shards.sbatch FIFTEEN DIR [ARGUMENTS OF fifteen count...]
# then:  fifteen merge DIR/shard-*.db
# To run some shards again, give their number: SHARDS=16 sbatch --array=3,7 shards.sbatch ...
set -euo pipefail
fifteen=$1 dir=$2
shift 2

mkdir -p "$dir"
export FIFTEEN_CACHE=${FIFTEEN_CACHE:-${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/fifteen-$(id -u)}
# This is the job's only process, so it takes every CPU that the job was given, as with --exclusive.
unset SLURM_CPUS_PER_TASK
exec "$fifteen" count --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" \
    --state "$dir/shard-$SLURM_ARRAY_TASK_ID.db" "$@"
