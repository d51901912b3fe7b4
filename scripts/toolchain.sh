#!/usr/bin/env bash
# Compilers for other systems, for the scripts that source this file from the root of the checkout. They are installed
# under target/cross/ on first use, from conda-forge, PyPI and Debian's or Ubuntu's packages.

# A standard library must match its compiler exactly, so both come from one place. This is also the oldest Rust
# that the project supports.
readonly cross_rust=1.94.0 cross=$PWD/target/cross
readonly windows=x86_64-pc-windows-gnu

# usage: install_packages PROGRAM PACKAGE...    if the program is missing, which then needs root
install_packages() {
    if ! command -v "$1" >/dev/null; then
        apt-get update -qq
        apt-get install -y -qq --no-install-recommends "${@:2}"
    fi
}

use_cross_rust() {
    [[ -x $cross/rust/bin/cargo ]] || micromamba create --yes --quiet --prefix "$cross/rust" --override-channels \
        --channel conda-forge --no-deps "rust=$cross_rust" "rust-src=$cross_rust" \
        rust-std-{x86_64,aarch64}-{unknown-linux-gnu,apple-darwin}="$cross_rust"
    export PATH=$cross/rust/bin:$PATH
}

# conda-forge's standard library for Windows needs Microsoft's own libraries. So one for MinGW is built from its source,
# which only an unstable flag does, and is put where every ordinary build finds it.
use_windows_toolchain() {
    install_packages x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-win32
    use_cross_rust
    local library=$cross/rust/lib/rustlib/$windows empty=$cross/empty
    [[ ! -d $library ]] || return 0
    mkdir -p "$empty/src" "$empty/made/lib"
    printf '[package]\nname = "empty"\nedition = "2024"\n[workspace]\n' >"$empty/Cargo.toml"
    : >"$empty/src/lib.rs"
    RUSTC_BOOTSTRAP=1 cargo build --release -Zbuild-std=std,test --target "$windows" \
        --manifest-path "$empty/Cargo.toml" --target-dir "$empty/target"
    cp "$empty/target/$windows"/release/deps/*.{rlib,rmeta} "$empty/made/lib"
    mv "$empty/made" "$library"
    rm -r "$empty"
}

# Zig brings the headers of macOS's C library, but none of Apple's frameworks.
use_macos_toolchain() {
    use_cross_rust
    if [[ ! -x $cross/tools/bin/cargo-zigbuild ]]; then
        python3 -m venv "$cross/tools"
        "$cross/tools/bin/pip" install --quiet cargo-zigbuild==0.24.1 ziglang==0.15.2
    fi
    export PATH=$cross/tools/bin:$PATH
}
