#!/usr/bin/env bash
# Runs the scripts of scripts/slurm on a real one-node Slurm, in a network namespace with only loopback:
# a count with a worker and the server each requeued on the way, a job array of shards, a sweep,
# and a refused submission.
#
# usage (as root): slurm.sh FIFTEEN [DEPTH]
# DEPTH must keep two cores busy for some seconds. Needs: slurmctld slurmd slurm-client munge iproute2
set -euo pipefail

fifteen=$(realpath "${1:?usage: slurm.sh FIFTEEN [DEPTH]}")
depth=${2:-21}
scripts=$(cd "$(dirname "$0")/../slurm" && pwd)
dir=$(mktemp -d)
namespace=fifteen-slurm-$$
inside() { ip netns exec "$namespace" "$@"; }

clean_up() {
    local status=$?
    set +e
    ((status == 0)) || tail -n 15 "$dir"/{count,shards,sweep}/*.log
    inside scancel --partition=main
    for daemon in slurmd slurmctld munged; do
        sleep 1
        [[ -f $dir/$daemon.pid ]] && kill "$(cat "$dir/$daemon.pid")"
    done
    ip netns del "$namespace"
    rm -rf "$dir"
    exit "$status"
}
trap clean_up EXIT

start_slurm() {
    chmod 755 "$dir"
    mkdir -m 700 "$dir/munge"
    mkdir "$dir/state" "$dir/spool"
    export SLURM_CONF=$dir/slurm.conf
    # Three CPUs are declared, whatever the machine has, so that a server and two workers run at once.
    cat > "$SLURM_CONF" <<CONF
ClusterName=check
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/state/slurmctld.log
SlurmdLogFile=$dir/state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=3 RealMemory=8192
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
    echo CgroupPlugin=cgroup/v1 > "$dir/cgroup.conf"
    ip netns add "$namespace"
    ip -n "$namespace" link set lo up
    # With 127.0.0.1 alone, Slurm's getaddrinfo calls fail.
    ip -n "$namespace" addr add 127.0.0.2/8 dev lo
    mungekey --create --keyfile="$dir/munge/key"
    inside munged --key-file="$dir/munge/key" --seed-file="$dir/munge/seed" --socket="$dir/munge.sock" \
        --pid-file="$dir/munged.pid" --log-file="$dir/munge/munged.log"
    inside slurmctld
    inside slurmd
}

wait_for() {
    local what=$1 deadline=$((SECONDS + 600))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || { echo "timed out waiting for $what" >&2; return 1; }
        sleep 0.5
    done
}
some_solved() {
    inside "$fifteen" status --address-file "$1/address" --token-file "$1/token" --format json 2> /dev/null |
        grep -Eq '"cosets_solved": ?[1-9]'
}
in_state() { [[ $(inside squeue --noheader --jobs="$1" --format=%T) == "$2" ]]; }
queue_is_empty() { [[ -z $(inside squeue --noheader) ]]; }
requeue() {
    inside scontrol requeue "$1"
    wait_for "job $1 to be requeued" in_state "$1" PENDING
    # Slurm would otherwise hold it for two minutes.
    inside scontrol update JobId="$1" StartTime=now
}
expect() { grep -q "$1" "$2" || { echo "$2 lacks \"$1\"" >&2; return 1; }; }
expect_no_failed_job() { ! inside squeue --noheader --states=FAILED --format='job %i (%j) failed' | grep .; }

start_slurm
export FIFTEEN=$fifteen FIFTEEN_CACHE=$dir/cache FIFTEEN_ADVERTISE=127.0.0.1 FIFTEEN_MEMORY=1GiB
export WORKER_OPTIONS="--cpus-per-task=1 --mem=2G"

echo "== a count to depth $depth, with a worker and the server requeued"
{ read -r _ server && read -r _ workers; } < <(inside "$scripts/submit.sh" "$dir/count" 2 --depth "$depth")
wait_for "a first result" some_solved "$dir/count"
wait_for "the first worker" grep -qs "joined as" "$dir/count/worker-0.log"
requeue "${workers}_0"
requeue "$server"
wait_for "the count" queue_is_empty
expect "handed back" "$dir/count/worker-0.log"
expect "resuming" "$dir/count/server.log"
expect "1 thread" "$dir/count/worker-1.log"
"$fifteen" verify "$dir/count/table.tsv" --depth "$depth"

echo "== four shards and a merge"
mkdir "$dir/shards"
inside sbatch --wait --array=0-3 --cpus-per-task=1 --exclusive --mem-per-cpu=1G --output="$dir/shards/%a.log" \
    "$scripts/shards.sbatch" "$fifteen" "$dir/shards" --depth 16
expect "$(($(nproc) < 3 ? $(nproc) : 3)) thread" "$dir/shards/0.log"
"$fifteen" merge "$dir"/shards/shard-*.db --format tsv > "$dir/shards/table.tsv"
"$fifteen" verify "$dir/shards/table.tsv" --depth 16

echo "== a sweep through a shared store"
WORKER_OPTIONS="-c 1 --mem-per-cpu=2G" SERVER_OPTIONS=--mem-per-cpu=1G \
    inside "$scripts/submit.sh" "$dir/sweep" 2 --board 4x3 --store "$dir/store"
wait_for "the sweep" queue_is_empty
"$fifteen" verify "$dir/sweep/table.tsv" --board 4x3

echo "== workers that Slurm refuses leave no server"
if WORKER_OPTIONS=--partition=absent inside "$scripts/submit.sh" "$dir/refused" 2 --depth 5; then exit 1; fi
queue_is_empty

expect_no_failed_job
echo "ok"
