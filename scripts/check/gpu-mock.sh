#!/usr/bin/env bash
# Runs the real program, driver layer included, against a mock of NVIDIA's driver whose card is the emulator.
# Needs Linux, a C++ compiler and what cuda-tools.sh needs, and no card. FIFTEEN names the program [default: a debug build].
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ -z ${FIFTEEN:-} ]]; then
    cargo build --locked
    export FIFTEEN=${CARGO_TARGET_DIR:-target}/debug/fifteen
fi
tools=$(scripts/check/cuda-tools.sh)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${CXX:-c++}" -std=c++17 -O2 -fno-strict-aliasing -Wall -Wno-unknown-pragmas -Werror -shared -fPIC -pthread \
    -isystem "$tools/targets/x86_64-linux/include" scripts/check/mock_libcuda.cpp -o "$scratch/libcuda.so"
# One warp to a block runs fastest.
export LD_LIBRARY_PATH=$scratch FIFTEEN_CACHE=none MOCK_THREADS=32

# expect CODE PHRASE SETTINGS ARGUMENTS
expect() {
    local code=0 settings arguments
    read -ra settings <<<"$3"
    read -ra arguments <<<"$4"
    env "${settings[@]}" "$FIFTEEN" count --device gpu "${arguments[@]}" >"$scratch/output" 2>&1 || code=$?
    if ((code != $1)) || ! grep -qF -- "$2" "$scratch/output"; then
        cat "$scratch/output" >&2
        echo "error: $3 count $4: expected exit code $1 and '$2', and got $code" >&2
        exit 1
    fi
    echo "ok: $3: $2"
}

expect 2 CUDA_ERROR_NO_DEVICE MOCK_CARDS=0 "--depth 30"
expect 2 "the only card is --gpu 0" MOCK_CARDS=1 "--depth 30 --gpu 1"
expect 2 "the cards are 0 to 3" MOCK_CARDS=4 "--depth 30 --gpu 4"
expect 2 "supports CUDA 10.2" MOCK_DRIVER=10020 "--depth 30"
expect 2 "compute capability 5.2" MOCK_CAPABILITY=52 "--depth 30"
expect 2 CUDA_ERROR_SYSTEM_DRIVER_MISMATCH MOCK_FAULT=init "--depth 30"
expect 2 "cannot load the kernel" MOCK_FAULT=jit "--depth 30"
expect 2 "Mock Card 0 has 130.0 MiB free" MOCK_MEMORY_MIB=130 "--board 4x3 --depth 40 --fixed 0"
expect 1 CUDA_ERROR_OUT_OF_MEMORY MOCK_MEMORY_MIB=1 "--board 3x3"
expect 1 CUDA_ERROR_ILLEGAL_ADDRESS MOCK_FAULT=kernel "--board 3x3"
expect 1 "known-answer test failed" MOCK_FAULT=sums "--board 3x3"
expect 1 "(on the card) has changed" MOCK_FAULT=copy "--board 3x3"
# A count that differs from its published table ends with exit code 1.
expect 0 "Mock Card 2" "MOCK_CARDS=4 MOCK_THREADS=1024" "--board 3x3 --gpu 2"
expect 0 "6 passes" "MOCK_CAPABILITY=61 MOCK_SHARED_KIB=48 MOCK_DRIVER=11000" "--board 4x3 --depth 14 --fixed 0"
scripts/check/gpu.sh --small
