#!/usr/bin/env bash
# Checks that the shipped PTX is what the kernel's source compiles to, and that cards old and new can load it.
#
#   scripts/check/ptx.sh           check
#   scripts/check/ptx.sh --write   regenerate the PTX, then check
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly kernel=engines/scatter/src/gpu/kernel
readonly architectures=(sm_61 sm_70 sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120)
# An H100's shared memory for a block, less a whole batch's bitmap.
readonly most_static_shared=$((227 * 1024 - 1814400 / 8))

fail() {
    echo "error: $*" >&2
    exit 1
}

[[ $# -eq 0 || $* == --write ]] || fail "usage: $0 [--write]"
tools=$(scripts/check/cuda-tools.sh)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$tools/bin/nvcc" -std=c++17 -ptx -arch=compute_61 -Wno-deprecated-gpu-targets -Werror all-warnings \
    -allow-unsupported-compiler "$kernel/scatter.cu" -o "$scratch/scatter.ptx"
# nvcc stamps its own PTX version, which older drivers refuse. ptxas checks below that CUDA 11.0's is enough.
sed -i 's/^\.version .*/.version 7.0/' "$scratch/scatter.ptx"

if [[ $* == --write ]]; then
    cp "$scratch/scatter.ptx" "$kernel/scatter.ptx"
fi
cmp -s "$scratch/scatter.ptx" "$kernel/scatter.ptx" ||
    fail "$kernel/scatter.ptx does not match its source: run $0 --write"

for architecture in "${architectures[@]}"; do
    report=$("$tools/bin/ptxas" -v -arch="$architecture" "$kernel/scatter.ptx" -o "$scratch/scatter.cubin" 2>&1) ||
        fail "ptxas refuses the PTX for $architecture: $report"
    [[ $report =~ Used\ ([0-9]+)\ registers.*\ ([0-9]+)\ bytes\ smem ]] || fail "cannot read ptxas's report: $report"
    echo "$architecture: ${BASH_REMATCH[1]} registers, ${BASH_REMATCH[2]} bytes of static shared memory"
    ((BASH_REMATCH[2] <= most_static_shared)) ||
        fail "a batch fits an H100 only beside $most_static_shared bytes of static shared memory"
done
echo "the PTX matches its source"
