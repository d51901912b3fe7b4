#!/usr/bin/env bash
# Builds programs that need nothing else installed, and a wheel of each for pipx. They are left in target/portable/dist/.
#
# usage: portable.sh [x86_64] [aarch64] [windows] [macos]    by default the first three, or on a Mac the last
#   x86_64, aarch64   For any Linux with glibc 2.17 or later, such as CentOS 7. They are linked dynamically, so they
#                     still load CUDA where there is a driver.
#   windows           For Windows 10 or later on x86-64. It needs MinGW, which root installs on Debian or Ubuntu.
#   macos             One program for both of Apple's processors. Only a Mac builds it, since it needs Apple's SDK.
# The first three need x86-64 Linux and micromamba, and the last needs rustup. All need Python 3.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/toolchain.sh

readonly folder=$PWD/target/portable
if [[ $(uname) == Darwin ]]; then possible="macos"; else possible="x86_64 aarch64 windows"; fi
# shellcheck disable=SC2086 # The list is several arguments.
(($#)) || set -- $possible
for kind; do
    [[ " $possible " == *" $kind "* ]] || { echo "this machine can build: $possible" >&2 && exit 2; }
done

if [[ ! -x $folder/tools/bin/maturin ]]; then
    python3 -m venv "$folder/tools"
    "$folder/tools/bin/pip" install --quiet maturin==1.17.0 ziglang==0.15.2
fi

# usage: build TARGET [OPTION...]    One build gives both the wheel and the program.
build() {
    PATH=$folder/tools/bin:$PATH maturin build --release --locked --target "$@" \
        --target-dir "$folder/build" --out "$folder/dist"
}

for kind; do
    case $kind in
    windows)
        use_windows_toolchain
        build "$windows"
        cp "$folder/build/$windows/release/fifteen.exe" "$folder/dist/fifteen-x86_64-windows.exe"
        ;;
    macos)
        rustup target add aarch64-apple-darwin x86_64-apple-darwin
        build universal2-apple-darwin
        lipo -create -output "$folder/dist/fifteen-macos" "$folder"/build/{aarch64,x86_64}-apple-darwin/release/fifteen
        ;;
    *)
        use_cross_rust
        # With --zig, maturin compiles and links through cargo-zigbuild, and then checks each symbol against glibc 2.17.
        build "$kind-unknown-linux-gnu" --zig --compatibility manylinux2014
        cp "$folder/build/$kind-unknown-linux-gnu/release/fifteen" "$folder/dist/fifteen-$kind-linux"
        ;;
    esac
done
ls "$folder"/dist/*
