#!/usr/bin/env bash
# Runs a server and N workers on this machine, and prints the table.
set -euo pipefail

usage() {
    cat >&2 <<'USAGE'
usage: local-cluster.sh DIR WORKERS [ARGUMENTS OF fifteen serve...]

  DIR      receives the ledger and the workers' logs; run again with the same DIR to resume
  WORKERS  how many workers to start

  FIFTEEN          the program (default: fifteen, on the PATH)
  FIFTEEN_THREADS  threads for each worker (default: 1)
  FIFTEEN_SCRATCH  where the workers hold levels in a sweep with no store, each in its own folder (default: DIR)

example: local-cluster.sh mtm20 2 --depth 20
USAGE
    exit 2
}

[[ $# -ge 2 && $2 =~ ^[1-9][0-9]*$ ]] || usage
dir=$1 count=$2
shift 2
fifteen=$(command -v "${FIFTEEN:-fifteen}") || {
    echo "local-cluster.sh: cannot find ${FIFTEEN:-fifteen}; set FIFTEEN to the program's path" >&2
    exit 2
}
export FIFTEEN_THREADS=${FIFTEEN_THREADS:-1} FIFTEEN_LISTEN=${FIFTEEN_LISTEN:-127.0.0.1:0}
# No worker is started again, so the job must not wait for a dead one's levels for ever.
export FIFTEEN_HOLDER_TIMEOUT=${FIFTEEN_HOLDER_TIMEOUT:-5m}

# The workers use the server's store and token.
previous=
for argument; do
    [[ $previous == --store ]] && export FIFTEEN_STORE=$argument
    [[ $argument == --store=* ]] && export FIFTEEN_STORE=${argument#--store=}
    [[ $previous == --token-file ]] && export FIFTEEN_TOKEN_FILE=$argument
    [[ $argument == --token-file=* ]] && export FIFTEEN_TOKEN_FILE=${argument#--token-file=}
    [[ $argument == --no-tls ]] && export FIFTEEN_NO_TLS=true
    previous=$argument
done

mkdir -p "$dir"
# A mark left by an earlier, finished job would send the new workers home.
if grep -qsx "done" "$dir/address"; then rm "$dir/address"; fi

"$fifteen" serve --state "$dir/ledger.db" --address-file "$dir/address" --exit-when-done "$@" &
server=$!
running() { kill -0 "$1" 2> /dev/null; }
# The server makes a missing token file, and a worker would not wait for it.
while [[ ${FIFTEEN_TOKEN_FILE:-} && ! -e $FIFTEEN_TOKEN_FILE ]] && running "$server"; do sleep 0.1; done
workers=()
for ((number = 1; number <= count; number++)); do
    FIFTEEN_SCRATCH=${FIFTEEN_SCRATCH:-$dir}/scratch-$number \
        "$fifteen" work --address-file "$dir/address" --name "local-$number" 2>> "$dir/worker-$number.log" &
    workers+=($!)
done

a_worker_runs() {
    for worker in "${workers[@]}"; do running "$worker" && return; done
    return 1
}
a_worker_succeeded() {
    for worker in "${workers[@]}"; do wait "$worker" && return; done
    return 1
}
# Workers go first, so that the server is there to take back their work.
stop() {
    kill "${workers[@]}" 2> /dev/null || true
    wait "${workers[@]}" 2> /dev/null || true
    kill "$server" 2> /dev/null || true
    wait
}
trap stop EXIT
trap 'exit 1' INT TERM HUP

while running "$server" && a_worker_runs; do sleep 0.2; done
if running "$server" && ! a_worker_succeeded; then
    echo "local-cluster.sh: every worker has failed:" >&2
    tail -n 1 "$dir"/worker-*.log >&2
    exit 1
fi
wait "$server"
