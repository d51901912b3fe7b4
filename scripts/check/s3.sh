#!/usr/bin/env bash
# Runs sweeps whose store is a bucket of a real S3 server: Garage, on loopback.
#
# usage (on Linux): s3.sh FIFTEEN
# Needs Python 3, curl 7.75 or later, GNU time, and micromamba, with which it installs Garage under target/.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
fifteen=$(realpath "${1:?usage: s3.sh FIFTEEN}")

tools=$root/target/garage-2.2.0
[[ -x $tools/bin/garage ]] ||
    micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge garage=2.2.0

dir=$(mktemp -d)
trap 'jobs -p | xargs --no-run-if-empty kill -9 2> /dev/null || true; wait 2> /dev/null; rm -rf "$dir"' EXIT
cd "$dir"
read -r rpc_port s3_port < <(python3 -c 'import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))')
random() { python3 -c "import secrets; print(secrets.token_hex($1))"; }
unset "${!AWS_@}" "${!FIFTEEN_@}"
AWS_ACCESS_KEY_ID=GK$(random 12) AWS_SECRET_ACCESS_KEY=$(random 32)
export AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_REGION=garage AWS_ENDPOINT_URL=http://127.0.0.1:$s3_port
export NO_PROXY=127.0.0.1 no_proxy=127.0.0.1 FIFTEEN_THREADS=2 FIFTEEN_GIVE_UP_AFTER=20s

cat > garage.toml << END
metadata_dir = "$dir/meta"
data_dir = "$dir/data"
db_engine = "sqlite"
replication_factor = 1
compression_level = "none"
rpc_bind_addr = "127.0.0.1:$rpc_port"
rpc_public_addr = "127.0.0.1:$rpc_port"
rpc_secret = "$(random 32)"
[s3_api]
s3_region = "garage"
api_bind_addr = "127.0.0.1:$s3_port"
END
garage() { "$tools/bin/garage" -c garage.toml "$@" 2>> garage.log; }
start_garage() {
    "$tools/bin/garage" -c garage.toml server &>> garage.log &
    s3_server=$!
    until garage status > /dev/null && curl --silent --output /dev/null "$AWS_ENDPOINT_URL"; do
        kill -0 $s3_server
        sleep 0.2
    done
}
start_garage
{
    garage layout assign -z z -c 10G "$(garage node id --quiet | cut -d@ -f1)"
    garage layout apply --version 1
    garage key import --yes -n test "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY"
    for bucket in levels small; do
        garage bucket create $bucket
        garage bucket allow --read --write $bucket --key test
    done
} > /dev/null

# usage: s3 PATH CURL-ARGUMENTS...
s3() {
    curl --silent --show-error --fail --aws-sigv4 aws:amz:garage:s3 --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
        --header "x-amz-content-sha256: UNSIGNED-PAYLOAD" "${@:2}" "$AWS_ENDPOINT_URL/levels$1"
}
keys() { s3 "?list-type=2&prefix=${1//\//%2F}" | { grep -o '<Key>[^<]*' || true; } | cut -c6-; }

fail() { cat out log >&2; echo "error: $*" >&2; exit 1; }
# usage: ends CODE COMMAND...    Its output is left in `out` and `log`.
ends() {
    local code=0
    timeout 600 "${@:2}" > out 2> log || code=$?
    ((code == $1)) || fail "exit code $code, not $1, from ${*:2}"
}
says() { for phrase; do grep -qF -- "$phrase" out log || fail "expected: $phrase"; done; }
omits() { ! grep -qF -- "$1" out log || fail "did not expect: $1"; }
agrees() { ends 0 "$@"; says "agrees with the published table"; }
# usage: job NAME    Sets `count` to a count with its own prefix and ledger.
job() { echo "$1"; count=("$fifteen" count --board 4x3 --store "s3://levels/$1" --state "$1.db"); }
# usage: start_until PHRASE COMMAND...    Sets `running` to its process.
start_until() {
    : > log
    "${@:2}" > out 2> log &
    running=$!
    until grep -qF "$1" log; do
        kill -0 $running || fail "it ended before: $1"
        sleep 0.02
    done
}

job whole
agrees "${count[@]}" --antipodes last.txt
[[ $(wc -l < last.txt) == 5 && -z $(keys whole/010-) && $(keys whole/031-) ]] || fail "wrong antipodes or levels"
ends 2 "$fifteen" count --board 4x3 --store s3://levels/whole --state other.db
says "another ledger"

job estimate
ends 0 "${count[@]}" --estimate
says "The store writes"
[[ -z $(keys estimate/) ]] || fail "the estimate left objects"

job killed
for depth in 8 13; do
    start_until "depth $depth:" "${count[@]}" --depth 18
    kill -9 $running
    wait $running 2> /dev/null || true
done
agrees "${count[@]}" --depth 18
says resuming
omits "depth 12:"

echo served
timeout 600 "$fifteen" serve --board 4x3 --depth 14 --store s3://levels/served --state served.db --audit 10% \
    --listen 127.0.0.1:0 --address-file address --exit-when-done > served.txt 2> served.log &
pids=($!)
ends 2 "$fifteen" work --address-file address --store s3://levels/whole
says "not this sweep's store"
for worker in one two; do
    "$fifteen" work --address-file address --name $worker --store s3://levels/served 2> $worker.log &
    pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid" || { cat served.log one.log two.log > log; fail "a process failed"; }; done
agrees cat served.txt
ends 0 python3 -c 'import sqlite3
assert sqlite3.connect("served.db").execute("SELECT count(DISTINCT name) FROM counted").fetchone() == (2,)'

echo "held by workers, with copies"
timeout 600 "$fifteen" serve --board 4x3 --store s3://levels/copies --copy-every 0s --state copies.db \
    --lease-timeout 5s --holder-timeout 2s --listen 127.0.0.1:0 --address-file copies.address --exit-when-done \
    > served.txt 2> served.log &
server=$!
holder=("$fifteen" work --address-file copies.address --store s3://levels/copies --memory 1GiB)
"${holder[@]}" 2> one.log &
until [[ $(keys copies/010-) ]]; do
    kill -0 $server $!
    sleep 0.05
done
# Its levels are in its memory, and go with it.
kill -9 $!
wait $! 2> /dev/null || true
ends 0 "${holder[@]}"
wait $server
agrees cat served.txt served.log
omits "goes back to depth 0"
ends 0 python3 -c 'import sqlite3
assert sqlite3.connect("copies.db").execute("SELECT count(DISTINCT name) FROM counted").fetchone() == (2,)'

for harm in flipped deleted; do
    job $harm
    agrees "${count[@]}" --depth 6
    key=$(keys $harm/006- | sed -n 1p)
    s3 "/$key" --output object
    python3 -c 'b = bytearray(open("object", "rb").read()); b[5000] ^= 4; open("object", "wb").write(b)'
    if [[ $harm == flipped ]]; then s3 "/$key" --upload-file object; else s3 "/$key" --request DELETE; fi
    agrees "${count[@]}" --depth 8
    says "s3://levels/$key is damaged" "goes back"
done

job older
agrees "${count[@]}" --depth 4
cp older.db copy.db
agrees "${count[@]}" --depth 8
before=$(keys older/)
ends 2 "$fifteen" count --board 4x3 --store s3://levels/older --state copy.db
says "newest ledger"
[[ $(keys older/) == "$before" ]] || fail "an older ledger changed the store"

echo "copied to a folder"
mkdir older
for key in $before; do s3 "/$key" --output "$key"; done
agrees "$fifteen" count --board 4x3 --store older --state older.db --depth 10
says resuming
omits damaged

job refused
ends 2 env AWS_SECRET_ACCESS_KEY="$(random 32)" "${count[@]}"
says "403 Forbidden" AWS_SECRET_ACCESS_KEY
ends 2 "$fifteen" count --board 4x3 --store s3://nowhere/x --state refused.db
says NoSuchBucket
[[ ! -e refused.db ]] || fail "a refusal left a ledger"

job profile
printf '[counter]\naws_access_key_id = %s\naws_secret_access_key = %s\n' "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" > keys
printf '[profile counter]\nregion = %s\n' "$AWS_REGION" > config
agrees env -u AWS_ACCESS_KEY_ID -u AWS_SECRET_ACCESS_KEY -u AWS_REGION \
    AWS_PROFILE=counter AWS_CONFIG_FILE=config AWS_SHARED_CREDENTIALS_FILE=keys "${count[@]}" --depth 4

echo quota
count=("$fifteen" count --board 4x3 --depth 16 --store s3://small --state small.db)
garage bucket set-quotas small --max-size 1MiB > /dev/null
ends 1 "${count[@]}"
says "no longer kept" quota
garage bucket set-quotas small --max-size none > /dev/null
agrees "${count[@]}"

for signal in KILL STOP; do
    job "server-$signal"
    start_until "depth 8:" env AWS_MAX_ATTEMPTS=2 AWS_READ_TIMEOUT=3s timeout 600 "${count[@]}"
    kill -$signal $s3_server
    code=0
    wait $running 2> /dev/null || code=$?
    ((code == 1)) || fail "exit code $code with the S3 server stopped"
    tail -n 1 log | grep -qF "no usable answer from $AWS_ENDPOINT_URL" || fail "the error does not name the service"
    omits damaged
    if [[ $signal == KILL ]]; then start_garage; else kill -CONT $s3_server; fi
    agrees "${count[@]}" --depth 12
    says resuming
done

echo memory
count=("$fifteen" count --board 7x2 --depth 22 --store s3://levels/memory --state memory.db)
ends 2 "${count[@]}" --memory 1MiB
mib=$(sed -n 's/.*--memory \([0-9]*\)MiB.*/\1/p' log)
agrees time --format %M --output peak "${count[@]}" --memory "${mib}MiB"
(($(< peak) <= mib * 1024)) || fail "it took $(< peak) KiB, with --memory ${mib}MiB"
echo "ok"
