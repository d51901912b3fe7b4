#!/usr/bin/env bash
# Tries the protocol with grpcurl, a client that knows it only through reflection.
#
# usage: grpcurl.sh FIFTEEN
# Needs grpcurl on the PATH (conda-forge has it).
set -euo pipefail

fifteen=${1:?usage: grpcurl.sh FIFTEEN}
dir=$(mktemp -d)
token=a-token-for-this-check
trap 'jobs -p | xargs --no-run-if-empty kill; wait; rm -rf "$dir"' EXIT

# usage: serve NAME [ARGUMENTS OF fifteen serve...]    It sets $address.
serve() {
    local name=$1
    shift
    FIFTEEN_TOKEN=$token "$fifteen" serve --depth 10 --state "$dir/$name.db" --listen 127.0.0.1:0 \
        --address-file "$dir/$name" "$@" 2> "$dir/$name.log" &
    until grep -qs "read-only" "$dir/$name.log"; do
        kill -0 $! || { cat "$dir/$name.log" >&2; exit 1; }
        sleep 0.1
    done
    address=$(sed -n 's|^http://||p' "$dir/$name")
}
anonymous() { grpcurl -plaintext -emit-defaults -d "${2:-"{}"}" "$address" "$1" 2>&1 || true; }
# usage: call_with TRANSPORT BEARER METHOD [JSON]
call_with() {
    grpcurl "$1" -emit-defaults -H "Authorization: Bearer $2" -d "${4:-"{}"}" \
        "$address" "fifteen.v1.Coordinator/$3" 2>&1 || true
}
call() { call_with -plaintext "$token" "$@"; }
expect() {
    grep -q "$1" <<< "$2" || { echo "expected $1 in: $2" >&2; exit 1; }
    echo "saw $1"
}
field() { sed -n "s/^  \"$1\": \"\\(.*\\)\",\\?\$/\\1/p"; }

serve in-tls
expect fifteen.v1.Coordinator "$(grpcurl -plaintext "$address" list)"
expect SERVING "$(anonymous grpc.health.v1.Health/Check)"
expect Unauthenticated "$(anonymous fifteen.v1.Coordinator/GetStatus)"
key=$(sed -n 's/.*read-only: .*key=//p' "$dir/in-tls.log")
expect '"cosetsTotal": "518918400"' "$(call_with -plaintext "$key" GetStatus)"
expect 'only over TLS' "$(call GetStatus)"
# grpcurl cannot check the token's key, which does no harm on loopback.
expect '"cosetsTotal": "518918400"' "$(call_with -insecure "$token" GetStatus)"

serve in-clear --no-tls
expect Unauthenticated "$(anonymous fifteen.v1.Coordinator/GetStatus)"
expect '"cosetsTotal": "518918400"' "$(call GetStatus)"
refusal=$(call GetJob '{"protocol": 99}')
expect 'protocol 99' "$refusal"
protocol=$(sed -n 's/.*the server .* protocol \([0-9]*\):.*/\1/p' <<< "$refusal")

offer=$(call GetJob "{\"protocol\": $protocol}")
caller="\"caller\": {\"protocol\": $protocol, \"instance\": 7, \"run\": \"$(field run <<< "$offer")\",
    \"fingerprint\": \"$(field fingerprint <<< "$offer")\"}"
expect '"worker": ' "$(call Join "{$caller, \"name\": \"grpcurl\", \"host\": \"here\", \"units_at_once\": 1}")"
expect '"tasks": ' "$(call Exchange "{$caller, \"sequence\": 1, \"wants_work\": true}")"
echo "ok"
