#!/usr/bin/env bash
# Runs the scripts of scripts/slurm on a real Slurm, in network namespaces of its own.
# On one node: a count with a worker and the server each requeued on the way, a job array of shards, a sweep through
# a store, and a refused submission. On three more, which share no disk: a sweep whose levels the workers hold, with a
# requeue and a time limit on the way, and one in their memory with copies in a store.
#
# usage (as root): slurm.sh [FIFTEEN [DEPTH]]    by default $FIFTEEN, or else a release build of this checkout
# DEPTH must keep two cores busy for some seconds. Needs: slurmctld slurmd slurm-client munge iproute2
set -euo pipefail

fifteen=$(realpath "${1:-$("$(dirname "$0")/program.sh")}")
depth=${2:-21}
scripts=$(cd "$(dirname "$0")/../slurm" && pwd)
dir=$(mktemp -d)
namespace=fifteen-slurm-$$
nodes=(n1 n2 n3)
inside() { ip netns exec "$namespace" "$@"; }

clean_up() {
    local status=$?
    set +e
    ((status == 0)) || tail -n 15 "$dir"/{count,shards,sweep,held,memory}/*.log
    inside scancel --user=root
    for daemon in "slurmd-$(hostname -s)" "${nodes[@]/#/slurmd-}" slurmctld munged; do
        sleep 1
        [[ -f $dir/$daemon.pid ]] && kill "$(cat "$dir/$daemon.pid")"
    done
    for name in "$namespace" "${nodes[@]/#/$namespace-}"; do ip netns del "$name"; done
    rm -rf "$dir"
    exit "$status"
}
trap clean_up EXIT

# A node has its own name, address and $dir/local. As on Debian, it finds its own name on loopback.
start_node() {
    local node=$1 own=$namespace-$1
    ip netns add "$own"
    ip -n "$namespace" link add "to-$node" master switch up type veth peer eth0 netns "$own"
    ip -n "$own" addr add "10.15.0.${node#n}/24" dev eth0
    ip -n "$own" link set eth0 up
    ip -n "$own" link set lo up
    mkdir -p "$dir/disks/$node" "$dir/local"
    printf '%s\n' "127.0.0.1 localhost" "10.15.0."{"1 n1","2 n2","3 n3"} | sed "s/.* $node/127.0.1.1 $node/" > "$dir/$node.hosts"
    # shellcheck disable=SC2016
    ip netns exec "$own" unshare --uts sh -ec 'hostname "$1"; mount --bind "$0/$1.hosts" /etc/hosts
        mount --bind "$0/disks/$1" "$0/local"; mount -t tmpfs tmpfs "$0/disks"; slurmd' "$dir" "$node"
}

start_slurm() {
    chmod 755 "$dir"
    mkdir -m 700 "$dir/munge"
    mkdir "$dir/state" "$dir/spool"
    export SLURM_CONF=$dir/slurm.conf
    # Three CPUs are declared, whatever the machine has, so that a server and two workers run at once.
    cat > "$SLURM_CONF" <<CONF
ClusterName=check
SlurmctldHost=$(hostname -s)(10.15.0.254)
SlurmUser=root
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd-%n.pid
SlurmctldLogFile=$dir/state/slurmctld.log
SlurmdLogFile=$dir/state/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=$(hostname -s) NodeAddr=10.15.0.254 CPUs=3 RealMemory=8192
NodeName=n1 NodeAddr=10.15.0.1 CPUs=2 RealMemory=8192
NodeName=n2 NodeAddr=10.15.0.2 CPUs=1 RealMemory=8192
NodeName=n3 NodeAddr=10.15.0.3 CPUs=2 RealMemory=8192
PartitionName=main Nodes=$(hostname -s) Default=YES State=UP
PartitionName=pair Nodes=n1,n2 State=UP
PartitionName=spare Nodes=n3 State=UP
CONF
    echo CgroupPlugin=cgroup/v1 > "$dir/cgroup.conf"
    ip netns add "$namespace"
    ip -n "$namespace" link set lo up
    ip -n "$namespace" link add switch address 02:00:00:00:00:fe up type bridge
    ip -n "$namespace" addr add 10.15.0.254/24 dev switch
    mungekey --create --keyfile="$dir/munge/key"
    inside munged --key-file="$dir/munge/key" --seed-file="$dir/munge/seed" --socket="$dir/munge.sock" \
        --pid-file="$dir/munged.pid" --log-file="$dir/munge/munged.log"
    inside slurmctld
    inside slurmd
    for node in "${nodes[@]}"; do start_node "$node"; done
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
expect_no() { ! grep "$@" || { echo "that should not be there" >&2; return 1; }; }
said_twice() { (($(grep -c "$1" "$2") >= 2)); }
levels_on() { find "$dir/disks/$1" -name '*.level' | grep .; }
holds_levels() { levels_on "$1" > /dev/null; }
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

echo "== a sweep on three nodes' own disks, with a requeue and a time limit"
unset FIFTEEN_ADVERTISE SLURM_TMPDIR
export TMPDIR=$dir/local SERVER_OPTIONS="--partition=pair --nodelist=n1"
export WORKER_OPTIONS="--partition=pair -c 1 --mem=2G --time=60"
# The first two have too little room to finish, so the job stands still until the others come.
{ read -r _ server && read -r _ workers; } < <(
    FIFTEEN_SCRATCH_LIMIT=3MiB inside "$scripts/submit.sh" "$dir/held" 2 --board 4x3 --engine sweep
)
for node in n1 n2; do wait_for "levels on $node" holds_levels "$node"; done
wait_for "the workers to fill" grep -q "waits for room" "$dir/held/server.log"
requeue "${workers}_1"
wait_for "the requeued worker" said_twice "joined as" "$dir/held/worker-1.log"
# Slurm itself sends the signal, since the limit is now less than ten minutes away.
inside scontrol update JobId="${workers}_0" TimeLimit=9
wait_for "the signal" grep -q "draining" "$dir/held/worker-0.log"
FIFTEEN_SCRATCH_LIMIT=36MiB inside sbatch --array=0-1 --partition=spare -c 1 --mem=2G --output="$dir/held/heir-%a.log" \
    "$scripts/holder.sbatch" "$fifteen" "$dir/held"
wait_for "the sweep" queue_is_empty
expect "handed over" "$dir/held/worker-0.log"
for heir in 0 1; do expect "levels in $dir/local/" "$dir/held/heir-$heir.log"; done
expect_no "goes back" "$dir/held/server.log"
if levels_on .; then exit 1; fi
"$fifteen" verify "$dir/held/table.tsv" --board 4x3

echo "== a sweep in two nodes' memory, with copies"
FIFTEEN_SCRATCH=none inside "$scripts/submit.sh" "$dir/memory" 2 --board 4x3 --store="$dir/copies" --copy-every=0s
wait_for "the sweep" queue_is_empty
expect "levels in memory" "$dir/memory/worker-0.log"
compgen -G "$dir/copies/*.level" > /dev/null
"$fifteen" verify "$dir/memory/table.tsv" --board 4x3

expect_no_failed_job
echo "ok"
