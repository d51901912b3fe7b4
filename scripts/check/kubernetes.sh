#!/usr/bin/env bash
# Validates the manifests of scripts/kubernetes against a real API server, in a network namespace with
# only loopback. No pod runs.
#
# usage (as root): kubernetes.sh
# Needs on the PATH: etcd, kube-apiserver, kubectl (conda-forge: etcd kubernetes-server kubernetes-client),
# openssl and ip.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then exec unshare --net "$0" --inside; fi
ip link set lo up

dir=$(mktemp -d)
daemons=()
trap 'kill -KILL "${daemons[@]}"; wait 2> /dev/null; rm -rf "$dir"' EXIT
cp -r "$(dirname "$0")/../kubernetes" "$dir/manifests"
openssl rand -hex 24 > "$dir/manifests/scatter/token"

token=$(openssl rand -hex 16)
echo "$token,admin,1,system:masters" > "$dir/tokens.csv"
openssl genrsa -out "$dir/accounts.key" 2048 2> /dev/null
etcd --data-dir "$dir/etcd" --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 > "$dir/etcd.log" 2>&1 &
daemons+=($!)
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
    --endpoint-reconciler-type=none --cert-dir="$dir/certificates" --token-auth-file="$dir/tokens.csv" \
    --service-account-issuer=https://localhost --service-account-key-file="$dir/accounts.key" \
    --service-account-signing-key-file="$dir/accounts.key" > "$dir/apiserver.log" 2>&1 &
daemons+=($!)

kube() {
    kubectl --kubeconfig=/dev/null --cache-dir="$dir/cache" --server=https://127.0.0.1:6443 \
        --certificate-authority="$dir/certificates/apiserver.crt" --token="$token" "$@"
}
until kube get --raw /readyz > /dev/null 2>&1; do
    ((SECONDS < 180)) || { tail "$dir/apiserver.log"; exit 1; }
    sleep 1
done

for level in restricted baseline; do
    kube create namespace "$level"
    kube label namespace "$level" pod-security.kubernetes.io/warn="$level"
done
validate() { kube apply --dry-run=server --validate=strict --warnings-as-errors -k "$@"; }
for engine in scatter sweep; do
    echo "== $engine"
    validate "$dir/manifests/$engine" --namespace=baseline
    # The server and workers must also pass the strictest Pod Security level.
    validate "$dir/manifests/$engine" --namespace=restricted --selector='!needs-root'
done

echo "== a Job that restarts for ever must be refused"
sed -i 's/restartPolicy: Never/restartPolicy: Always/' "$dir/manifests/scatter/workers.yaml"
if validate "$dir/manifests/scatter" > /dev/null 2>&1; then
    echo "the API server accepted a broken manifest" >&2
    exit 1
fi
echo "ok"
