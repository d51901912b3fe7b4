#!/usr/bin/env bash
#SBATCH --job-name=fifteen-hold
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@600
# A worker that holds a sweep's levels on its node's own disk, and hands them over ten minutes before its time limit.
# usage: sbatch --array=0-N --cpus-per-task=8 --mem=8G holder.sbatch FIFTEEN DIR [ARGUMENTS OF fifteen work...]
# B: sends the signal to this script, which exec turns into the worker. Without B: it reaches only steps of srun.
set -euo pipefail
fifteen=$1 dir=$2
shift 2

# Takes a folder that no other worker on this node has. The lock passes to the worker, and ends with it.
claim() {
    mkdir -p "$1"
    exec 9< "$1"
    flock --nonblock --conflict-exit-code 75 9 || { (($? == 75)) && return 1; exit 1; }
    export FIFTEEN_SCRATCH=$1
}
# Levels that an earlier job left on this node come first, whichever task of the array that was.
claim_scratch() {
    local label number=0
    for label in "$1"/*/scratch.txt; do
        compgen -G "${label%/*}/*.level" > /dev/null && claim "${label%/*}" && return
    done
    until claim "$1/$number"; do number=$((number + 1)); done
}

disk=${FIFTEEN_SCRATCH:-${SLURM_TMPDIR:-${TMPDIR:-/tmp}}}
if [[ $disk == none ]]; then
    unset FIFTEEN_SCRATCH
else
    read -r run _ < <(realpath "$dir" | cksum)
    claim_scratch "$disk/fifteen-$(id -u)-levels-$run"
fi

# On the server's own node its name may resolve to loopback, where no other node could reach this worker.
export FIFTEEN_PEER_LISTEN=${FIFTEEN_PEER_LISTEN:-0.0.0.0}
# Long enough for a requeued server to get through the queue.
export FIFTEEN_GIVE_UP_AFTER=${FIFTEEN_GIVE_UP_AFTER:-30m}
# This is the job's only process, so it takes every CPU that the job was given, as with --exclusive.
unset SLURM_CPUS_PER_TASK
exec "$fifteen" work --address-file "$dir/address" --token-file "$dir/token" \
    --name "slurm-${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}_${SLURM_ARRAY_TASK_ID:-0}" "$@"
