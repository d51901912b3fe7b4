#!/usr/bin/env bash
# Builds programs that run on any Linux with glibc 2.17 or later, such as CentOS 7, and a wheel of each for pipx. They
# are linked dynamically, so they still load CUDA where there is a driver.
#
# usage: portable.sh [x86_64] [aarch64]    by default both; the files are left in target/portable/dist/
# Needs x86-64 Linux, Python 3 and micromamba, with which it installs its tools under target/.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly rust=1.94.0 folder=$PWD/target/portable
(($#)) || set -- x86_64 aarch64
for machine; do
    [[ $machine == x86_64 || $machine == aarch64 ]] || { echo "usage: portable.sh [x86_64] [aarch64]" >&2 && exit 2; }
done

# A standard library must match its compiler exactly, so both come from one place.
if [[ ! -e $folder/installed ]]; then
    rm -rf "$folder/rust" "$folder/tools"
    micromamba create --yes --quiet --prefix "$folder/rust" --override-channels --channel conda-forge --no-deps \
        "rust=$rust" "rust-std-x86_64-unknown-linux-gnu=$rust" "rust-std-aarch64-unknown-linux-gnu=$rust"
    python3 -m venv "$folder/tools"
    "$folder/tools/bin/pip" install --quiet maturin==1.17.0 ziglang==0.15.2
    touch "$folder/installed"
fi
export PATH=$folder/rust/bin:$folder/tools/bin:$PATH

for machine; do
    # With --zig, maturin compiles and links through cargo-zigbuild, and then checks each symbol against glibc 2.17. So
    # one build gives both the wheel and the program.
    maturin build --release --locked --zig --compatibility manylinux2014 --target "$machine-unknown-linux-gnu" \
        --target-dir "$folder/build" --out "$folder/dist"
    cp "$folder/build/$machine-unknown-linux-gnu/release/fifteen" "$folder/dist/fifteen-$machine-linux"
done
ls "$folder"/dist/*
