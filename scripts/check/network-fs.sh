#!/usr/bin/env bash
# Runs a sweep through a shared folder on a real network file system: MooseFS, in a network namespace of its own. The
# server and two workers each have their own mount, and so their own caches. On the way a worker is killed, and then the
# server, whose ledger lies there too.
#
# usage (as root): network-fs.sh    The program is $FIFTEEN, or else a release build of this checkout.
# Needs: moosefs-master moosefs-chunkserver moosefs-client fuse iproute2
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    exec unshare --net --mount --pid --fork --kill-child "$0" --inside "$("$(dirname "$0")/program.sh")"
fi
fifteen=$2
unset "${!FIFTEEN_@}"
dir=$(mktemp -d)
mounts=(head one two)
clean_up() {
    local status=$?
    set +e
    ((status == 0)) || tail -n 15 "$dir"/*.log
    jobs -p | xargs --no-run-if-empty kill -9
    umount --lazy "${mounts[@]/#/$dir/}"
    rm -rf "$dir"
    exit "$status"
}
trap clean_up EXIT
cd "$dir"

# A chunk server refuses a master on 127.0.0.1.
address=10.15.0.1
ip link set lo up
ip address add $address/32 dev lo
mkdir master chunks chunk-data "${mounts[@]}"
printf 'MFSM NEW' > master/metadata.mfs
echo "* / rw,alldirs,admin,maproot=0:0" > exports.cfg
echo "$dir/chunks" > disks.cfg
printf '%s\n' WORKING_{USER,GROUP}=root "DATA_PATH=$dir/master" "EXPORTS_FILENAME=$dir/exports.cfg" > master.cfg
printf '%s\n' WORKING_{USER,GROUP}=root "DATA_PATH=$dir/chunk-data" "HDD_CONF_FILENAME=$dir/disks.cfg" \
    MASTER_HOST=$address > chunks.cfg
mfsmaster -c master.cfg start &> master.log
mfschunkserver -c chunks.cfg start &> chunks.log
for mount in "${mounts[@]}"; do mfsmount "$mount" -H $address &>> mounts.log; done
# Otherwise a removed level keeps its room for a day.
mfssettrashtime 0 head > /dev/null
mfssetgoal 1 head > /dev/null

wait_for() {
    local what=$1 deadline=$((SECONDS + 300))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || { echo "timed out waiting for $what" >&2; return 1; }
        sleep 0.1
    done
}
has_room() { (($(stat --file-system --format=%a head) > 0)); }
has_level() { compgen -G "head/store/$1-*.level" > /dev/null; }
serve() {
    "$fifteen" serve --board 4x3 --store head/store --state head/ledger.db --antipodes last.txt --audit 10% \
        --lease-timeout 10s --listen 127.0.0.1:0 --address-file head/address --exit-when-done --format tsv \
        > table.tsv 2>> server.log &
    server=$!
}
work() { "$fifteen" work --address-file "$1/address" --store "$1/store" --name "$1" --threads 1 2>> "$1.log" & }

wait_for "the chunk server" has_room
serve
work one
first=$!
work two
second=$!
wait_for "depth 10" has_level 010
kill -9 $second
work two
second=$!
wait_for "depth 18" has_level 018
kill -9 "$server"
wait "$server" || true
serve
for pid in "$server" $first $second; do wait "$pid"; done

"$fifteen" verify table.tsv --board 4x3
[[ $(wc -l < last.txt) == 5 ]]
grep -q resuming server.log
if grep -e damaged -e "goes back" ./*.log || has_level 010; then exit 1; fi
python3 -c 'import sqlite3
assert sqlite3.connect("two/ledger.db").execute("SELECT count(DISTINCT name) FROM counted").fetchone() == (2,)'
echo "ok"
