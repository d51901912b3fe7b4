#!/usr/bin/env bash
#SBATCH --job-name=fifteen-serve
#SBATCH --requeue
#SBATCH --open-mode=append
# usage: sbatch server.sbatch FIFTEEN DIR [ARGUMENTS OF fifteen serve...]
# After a requeue, on any node, the server resumes from the ledger and rewrites the address file.
set -euo pipefail
fifteen=$1 dir=$2
shift 2

# Port 0 takes any free port, since other jobs share the node.
export FIFTEEN_LISTEN=${FIFTEEN_LISTEN:-0.0.0.0:0}
# Nobody watches a batch job, so it waits for a missing holder only as long as a requeued one needs to get through the queue.
export FIFTEEN_HOLDER_TIMEOUT=${FIFTEEN_HOLDER_TIMEOUT:-30m}
exec "$fifteen" serve --state "$dir/ledger.db" --token-file "$dir/token" --address-file "$dir/address" \
    --exit-when-done --format tsv "$@" > "$dir/table.tsv"
