#!/usr/bin/env bash
# Prints the path of the program to check: $FIFTEEN, or else a release build of this checkout, which it makes.
set -euo pipefail

if [[ -z ${FIFTEEN:-} ]]; then
    cd "$(dirname "$0")/../.."
    cargo build --release --locked --bin fifteen --target-dir target >&2
    FIFTEEN=target/release/fifteen
fi
found=$(command -v "$FIFTEEN") || { echo "cannot find $FIFTEEN" >&2 && exit 2; }
realpath "$found"
