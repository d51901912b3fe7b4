#!/usr/bin/env bash
# On a machine with a card: runs the GPU checks, times 4x4 MTM beside an earlier build, and keeps the deepest table in
# results/. All times include building the table.
#
#   scripts/bench/gpu.sh [BASELINE] [DEPTH...]
#
# BASELINE takes the earlier build's place: a C++ scatter_gpu program, or the folder of its source, which needs nvcc and
# g++. The depths ascend [default: 28 30]. FIFTEEN names the program [default: a release build], EARLIER the other
# [default: the last release], and RESULTS the folder for the table.
set -euo pipefail
export LC_ALL=C

# The baseline's best on an H100: a table of 25 GB.
readonly baseline_radius=${BASELINE_RADIUS:-22}

fail() {
    echo "error: $*" >&2
    exit 1
}

baseline=
if [[ ! ${1:-0} =~ ^[0-9]+$ ]]; then
    [[ -e $1 ]] || fail "usage: $0 [BASELINE] [DEPTH...]"
    baseline=$(realpath "$1")
    shift
fi
depths=("$@")
((${#depths[@]} > 0)) || depths=(28 30)
[[ -z ${FIFTEEN:-} ]] || FIFTEEN=$(realpath "$(command -v "$FIFTEEN")")
[[ -z ${EARLIER:-} ]] || EARLIER=$(realpath "$(command -v "$EARLIER")")
results=$(realpath -m "${RESULTS:-$(dirname "$0")/../../results}")
cd "$(dirname "$0")/../.."
if [[ -z ${FIFTEEN:-} ]]; then
    cargo build --release --locked
    FIFTEEN=${CARGO_TARGET_DIR:-target}/release/fifteen
fi
export FIFTEEN
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ -d $baseline ]]; then
    command -v nvcc >/dev/null || fail "building the baseline needs nvcc: put it on the PATH, or name a built scatter_gpu"
    nvcc -O3 -arch=sm_90 -c "$baseline/scatter_kernel.cu" -o "$scratch/kernel.o"
    g++ -std=c++17 -O3 -march=native -fopenmp -c "$baseline/scatter_gpu.cpp" -o "$scratch/host.o"
    nvcc "$scratch/host.o" "$scratch/kernel.o" -lgomp -o "$scratch/scatter_gpu"
    baseline=$scratch/scatter_gpu
fi

# The baseline always takes the first card that it sees, so CUDA_VISIBLE_DEVICES chooses for both.
export FIFTEEN_GPU=0
read -ra check_options <<<"${CHECK_OPTIONS:-}"
scripts/check/gpu.sh "${check_options[@]}"

# seconds_of PROGRAM DEPTH NAME: counts into NAME.tsv, which must match the published table.
seconds_of() {
    local started
    started=$(date +%s.%N)
    "$1" count --depth "$2" "${options[@]}" 2>&1 >"$scratch/$3.tsv" | tee "$scratch/log" >&2 || exit
    awk -v from="$started" -v to="$(date +%s.%N)" 'BEGIN { printf "%.1f", to - from }'
    "$FIFTEEN" verify "$scratch/$3.tsv" >&2
}

options=(--device gpu --cache none --format tsv)
declare -A seconds others
for depth in "${depths[@]}"; do
    seconds[$depth]=$(seconds_of "$FIFTEEN" "$depth" "$depth")
done

# Kept before the other program runs.
mkdir -p "$results"
table=$results/4x4-mtm-depth$depth-gpu.tsv
{
    echo "# command: fifteen count --depth $depth ${options[*]}"
    echo "# hardware: $(sed -n 's/.*solving on card [0-9]*, \([^:]*\):.*/\1/p' "$scratch/log"), $(nproc) threads of" \
        "$(lscpu | sed -n 's/^Model name: *//p' | head -n 1)"
    echo "# time: ${seconds[$depth]} s, table building included"
    cat "$scratch/$depth.tsv"
} >"$table"
echo "wrote $table" >&2

if [[ -n $baseline ]]; then
    "$baseline" mtm "$baseline_radius" "${depths[@]}" 2>&1 >"$scratch/baseline.tsv" | tee "$scratch/log" >&2
    diff <(for depth in "${depths[@]}"; do awk -F '\t' -v OFS='\t' '/^[0-9]/ { print $1, $2 }' "$scratch/$depth.tsv"; done) \
        "$scratch/baseline.tsv" >&2 || fail "the baseline's counts differ"
fi
for depth in "${depths[@]}"; do
    if [[ -n $baseline ]]; then
        others[$depth]=$(awk -v depth="$depth" '
            $1 == "table:" || ($1 == "depth" && $2 == depth ":") { sum += $(NF - 1) } END { print sum }' "$scratch/log")
    else
        others[$depth]=$(seconds_of "${EARLIER:-$(scripts/bench/build.sh)}" "$depth" earlier)
    fi
done

printf 'depth\tfifteen_s\tbaseline_s\tratio\n'
for depth in "${depths[@]}"; do
    echo "$depth ${seconds[$depth]} ${others[$depth]}" | awk '{ printf "%d\t%.1f\t%.1f\t%.2f\n", $1, $2, $3, $2 / $3 }'
done
