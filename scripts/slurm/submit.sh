#!/usr/bin/env bash
# Submits one server and an array of workers to Slurm, and prints their job ids.
set -euo pipefail

usage() {
    cat >&2 <<'USAGE'
usage: submit.sh DIR WORKERS [ARGUMENTS OF fifteen serve...]

  DIR      a folder that every node can reach; it receives the ledger, the token,
           the logs and table.tsv. Submit again with the same DIR to resume.
  WORKERS  how many worker jobs to run

  FIFTEEN         the program (default: fifteen, on the PATH)
  SERVER_OPTIONS  more sbatch options for the server, such as "--time=2-0"
  WORKER_OPTIONS  more sbatch options for each worker, such as "--cpus-per-task=64 --mem=32G"
                  (default: 8 CPUs and 8G, or with --exclusive the whole node)
  FIFTEEN_SCRATCH where each node holds levels in a sweep with no store, or none for its memory
                  (default: SLURM_TMPDIR, TMPDIR or /tmp)

example: submit.sh ~/mtm26 100 --depth 26
a sweep: submit.sh ~/whole 20 --engine sweep                (on the nodes' own disks)
         submit.sh ~/whole 20 --store /lustre/me/store
USAGE
    exit 2
}

[[ $# -ge 2 && $2 =~ ^[1-9][0-9]*$ ]] || usage
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
dir=$(cd "$1" && pwd)
workers=$2
shift 2

fifteen=$(command -v "${FIFTEEN:-fifteen}") || {
    echo "submit.sh: cannot find ${FIFTEEN:-fifteen}; set FIFTEEN to the program's path" >&2
    exit 2
}
fifteen=$(realpath "$fifteen")

# The workers of a sweep use the server's store. With none, or one that only takes copies, they hold the levels.
previous=
copies=${FIFTEEN_COPY_EVERY:-}
sweep=${FIFTEEN_ANTIPODES:-}${FIFTEEN_HMM_TABLES:-}
[[ ${FIFTEEN_ENGINE:-} == sweep ]] && sweep=yes
for argument; do
    [[ $previous=$argument == --engine=sweep || $argument == --@(engine=sweep|antipodes*|hmm-tables*) ]] && sweep=yes
    [[ $argument == --copy-every* ]] && copies=yes
    [[ $previous == --store ]] && export FIFTEEN_STORE=$argument
    [[ $argument == --store=* ]] && export FIFTEEN_STORE=${argument#--store=}
    previous=$argument
done
worker=worker.sbatch
if [[ $copies || $sweep && -z ${FIFTEEN_STORE:-} ]]; then worker=holder.sbatch; fi

# The server would make the token too, but a worker may start before it has.
[[ -s $dir/token ]] || (umask 077 && od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > "$dir/token")
# A mark left by an earlier, finished job would send the new workers home.
if grep -qsx "done" "$dir/address"; then rm "$dir/address"; fi

# sbatch refuses two ways of asking for memory or CPUs, so a default is added only where none is given.
with_defaults() {
    local options=$1 cpus=$2 memory=$3
    [[ " $options " == *" --exclusive "* || ${SBATCH_EXCLUSIVE+set} ]] && cpus=1 memory=0
    [[ " $options" == *" --mem"@([=\ ]|-per-)* || ${!SBATCH_MEM_PER_*} ]] || options+=" --mem=$memory"
    [[ " $options" == *" "@(-c|--cpus-per-)* || ${SBATCH_CPUS_PER_GPU:-} ]] || options+=" --cpus-per-task=$cpus"
    echo "$options"
}
read -ra server_options <<< "$(with_defaults "${SERVER_OPTIONS:-}" 1 512M)"
read -ra worker_options <<< "$(with_defaults "${WORKER_OPTIONS:-}" 8 8G)"

# The server is held until its workers are accepted, so that a refusal leaves nothing running.
server=$(sbatch --parsable --hold --output="$dir/server.log" "${server_options[@]}" \
    "$here/server.sbatch" "$fifteen" "$dir" "$@")
server=${server%%;*}
trap 'scancel "$server"' EXIT
array=$(sbatch --parsable --output="$dir/worker-%a.log" --array="0-$((workers - 1))" \
    --dependency="after:$server" "${worker_options[@]}" "$here/$worker" "$fifteen" "$dir")
scontrol release "$server"
trap - EXIT

echo "server $server"
echo "workers ${array%%;*}"
echo "watch with: $fifteen status --watch --address-file $dir/address --token-file $dir/token" >&2
