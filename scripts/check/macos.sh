#!/usr/bin/env bash
# Compiles for macOS as far as Linux can: Clippy checks the Rust, tests included, and Zig compiles the libraries' C.
# Nothing is linked or run, since that needs the frameworks of Apple's SDK.
#
# usage: macos.sh [aarch64] [x86_64]    by default both
# Needs x86-64 Linux, Python 3 and micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/toolchain.sh

(($#)) || set -- aarch64 x86_64
for machine; do
    [[ $machine == aarch64 || $machine == x86_64 ]] || { echo "usage: macos.sh [aarch64] [x86_64]" >&2 && exit 2; }
done
use_macos_toolchain

for machine; do
    cargo-zigbuild clippy --locked --all-targets --target "$machine-apple-darwin" --target-dir "$cross/build" -- -D warnings
    echo "$machine: compiles for macOS"
done
