#!/usr/bin/env bash
# Runs the last release's worker against today's server: in scatter, and in a sweep through a shared folder.
#
# usage: release.sh
# It builds both, unless RELEASED or TODAY names a ready binary. Needs sqlite3, and the release's commit in the clone.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

released=$(realpath "${RELEASED:-$("$root/scripts/bench/build.sh")}")
[[ ${TODAY:-} ]] || (cd "$root" && cargo build --quiet --locked --target-dir target)
today=$(realpath "${TODAY:-$root/target/debug/fifteen}")
[[ -x $released && -x $today ]]

dir=$(mktemp -d)
trap 'jobs -p | xargs --no-run-if-empty kill 2> /dev/null; wait; rm -rf "$dir"' EXIT
export FIFTEEN_TOKEN=a-token-for-this-check FIFTEEN_QUIET=true FIFTEEN_THREADS=1 FIFTEEN_GIVE_UP_AFTER=20s

# usage: check NAME WORKERS JOB...    WORKERS is "released", or "released today"
check() {
    local name=$1 workers=$2 store=()
    shift 2
    mkdir "$dir/$name"
    cd "$dir/$name"
    [[ $name == sweep* ]] && store=(--store store)
    timeout 600 "$today" serve "$@" "${store[@]}" --state ledger.db --listen 127.0.0.1:0 --address-file address \
        --exit-when-done --format tsv > served.tsv &
    for worker in $workers; do
        # One cache for both, as on a node that has been upgraded.
        "${!worker}" work --address-file address --name "$worker" --cache cache "${store[@]}" &
    done
    for _ in server $workers; do wait -n; done

    grep -q "agrees with the published table" served.tsv
    for worker in $workers; do
        units=$(sqlite3 ledger.db "SELECT count(*) FROM counted WHERE name = '$worker'")
        echo "$name: $units counted units came from the $worker worker"
        ((units > 0))
    done
}

check scatter released --depth 14
check sweep released --board 4x3 --metric stm --depth 24
# Side by side, each audits the other's units and reads the other's levels.
check scatter-mixed "released today" --depth 16 --audit 20%
check sweep-mixed "released today" --board 7x2 --depth 16 --audit 20%
echo "ok: $("$released" --version) works for $("$today" --version)"
