#!/usr/bin/env bash
# Runs the engines' tests on aarch64 under QEMU, which holds the NEON kernels to the plain search.
# Needs Debian or Ubuntu on x86-64, root and micromamba. Arguments go to the test program, as filters.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v qemu-aarch64 >/dev/null || ! command -v aarch64-linux-gnu-gcc >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
fi

# A standard library must match its compiler exactly, so both come from one place. This is also the oldest Rust
# that the project supports.
rust=1.94.0
toolchain=$PWD/target/rust-$rust-aarch64
if [[ ! -x $toolchain/bin/cargo ]]; then
    micromamba create -q -y -p "$toolchain" -c conda-forge --no-deps \
        "rust=$rust" "rust-std-x86_64-unknown-linux-gnu=$rust" "rust-std-aarch64-unknown-linux-gnu=$rust"
fi

QEMU_LD_PREFIX=$(dirname "$(dirname "$(realpath "$(aarch64-linux-gnu-gcc -print-file-name=libc.so.6)")")")
export QEMU_LD_PREFIX PATH=$toolchain/bin:$PATH
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
# The GPU tests load C++ that is compiled for the host.
cargo test --locked --package fifteen-machine --package fifteen-scatter --package fifteen-sweep \
    --package fifteen-sift --package fifteen-solve --lib --target aarch64-unknown-linux-gnu --target-dir target/neon \
    -- --skip gpu "$@"
