#!/usr/bin/env bash
# Prints the path of a commit's release binary, after building it in target/commits/ if this is the first call.
#
# usage: build.sh [COMMIT]    by default, the last release
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly last_release=d5552e0
commit=$(git rev-parse --verify --end-of-options "${1:-$last_release}^{commit}")
folder=$PWD/target/commits/$commit

if [[ ! -x $folder/fifteen ]]; then
    # A clone, not an archive, so that the binary names its commit.
    rm -rf "$folder"
    git clone --quiet --shared --no-checkout . "$folder/source"
    git -C "$folder/source" checkout --quiet --detach "$commit"
    (cd "$folder/source" && cargo build --release --locked --bin fifteen --target-dir target >&2)
    mv "$folder/source/target/release/fifteen" "$folder/fifteen"
    rm -rf "$folder/source"
fi
echo "$folder/fifteen"
