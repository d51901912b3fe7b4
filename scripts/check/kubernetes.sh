#!/usr/bin/env bash
# Validates the manifests of scripts/kubernetes against a real API server, in a network namespace with
# only loopback. No pod runs, but a worker is started and ended with the settings and the hook of held/.
#
# usage (as root): kubernetes.sh    the program is $FIFTEEN, or else a release build of this checkout
# Needs on the PATH: etcd, kube-apiserver, kubectl (conda-forge: etcd kubernetes-server kubernetes-client),
# openssl, ip and util-linux.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    fifteen=$("$(dirname "$0")/program.sh")
    exec unshare --net "$0" --inside "$fifteen"
fi
fifteen=$2
ip link set lo up

dir=$(mktemp -d)
daemons=()
trap 'kill -KILL "${daemons[@]}" 2> /dev/null || true; wait 2> /dev/null; rm -rf "$dir"' EXIT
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
for engine in scatter sweep held; do
    echo "== $engine"
    validate "$dir/manifests/$engine" --namespace=baseline
    # The server and workers must also pass the strictest Pod Security level.
    validate "$dir/manifests/$engine" --namespace=restricted --selector='!needs-root'
done

echo "== a worker of held/, as process 1, hands its files over when its hook runs"
# Prints a template over the worker's container, as the API server would store it.
of_worker() {
    kube apply --dry-run=server -k "$dir/manifests/held" --output=go-template --template="{{range .items}}
        {{- if eq .kind \"Job\"}}{{range .spec.template.spec.containers}}$1{{end}}{{end}}{{end}}"
}
mapfile -t hook < <(of_worker '{{range .lifecycle.preStop.exec.command}}{{println .}}{{end}}')
mapfile -t settings < <(
    of_worker '{{range .env}}{{.name}}={{if .value}}{{.value}}{{else}}{{.valueFrom.fieldRef.fieldPath}}{{end}}{{println}}{{end}}' |
        sed "s|=status.podIP|=127.0.0.9|; s|=/scratch|=$dir/scratch|; s|\(SCRATCH_LIMIT=\).*|\13MiB|"
)
await() {
    local deadline=$((SECONDS + 120))
    until grep -qs "$1" "$dir/$2"; do
        ((SECONDS < deadline)) || { echo "$2 lacks \"$1\"" >&2; tail "$dir"/{server,pod,heir}.log; exit 1; }
        sleep 0.2
    done
}
"$fifteen" serve --board 4x3 --engine sweep --state "$dir/ledger.db" --exit-when-done --format tsv \
    > "$dir/table.tsv" 2> "$dir/server.log" &
daemons+=($!)
work=("$fifteen" work --server http://127.0.0.1:1515 --threads 1 --memory 1GiB --cache none)
env "${settings[@]}" unshare --pid --kill-child "${work[@]}" 2> "$dir/pod.log" &
pod=$!
daemons+=("$pod")
await "levels in $dir/scratch, and serving them at http://127.0.0.9:15150" pod.log
await "waits for room" server.log
nsenter --pid="/proc/$pod/ns/pid_for_children" "${hook[@]}" &
daemons+=($!)
await "draining" pod.log
"${work[@]}" 2> "$dir/heir.log" &
daemons+=($!)
await "handed over" pod.log
# After 0, the Job would not replace it.
if wait "$pod"; then echo "the drained worker exited with 0" >&2 && exit 1; fi
await "agrees with the published table" table.tsv
if grep "goes back" "$dir/server.log"; then exit 1; fi

echo "== a Job that restarts for ever must be refused"
sed -i 's/restartPolicy: Never/restartPolicy: Always/' "$dir/manifests/scatter/workers.yaml"
if validate "$dir/manifests/scatter" > /dev/null 2>&1; then
    echo "the API server accepted a broken manifest" >&2
    exit 1
fi
echo "ok"
