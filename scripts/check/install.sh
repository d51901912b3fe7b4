#!/usr/bin/env bash
# Installs the committed HEAD outside the checkout, from a git URL, from the files that .dockerignore lets into an
# image's build, and from its packaged crates, and runs each copy.
# Arguments go to `cargo install`: --debug is quicker.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The installs share the compiled dependencies.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target}

# Cargo takes a crate that it built from another copy of the workspace to be fresh, and would install that.
install_anew() {
    cargo clean --quiet --workspace
    cargo clean --quiet --workspace --release
    cargo install --quiet "$@"
}

try() {
    local output
    output=$(cd "$work" && "$1/bin/fifteen" count --depth 16 --cache "$1/cache")
    [[ $output == *"reduced, depths 0 to 16: agrees"* ]]
    echo "$2: fifteen count --depth 16 agrees with the published table"
}

git clone --quiet . "$work/repository"
install_anew --locked --git "file://$work/repository" --root "$work/from-git" "$@" fifteen
try "$work/from-git" "From git"

mkdir "$work/context"
sed -n 's/^!//p' .dockerignore | xargs git archive HEAD | tar -x -C "$work/context"
install_anew --locked --path "$work/context" --root "$work/from-context" "$@"
try "$work/from-context" "From the image's sources"

(cd "$work/repository" && cargo package --quiet --workspace --no-verify --target-dir "$work/packaged")
rm -rf "$work/repository"
mkdir "$work/crates"
for crate in "$work"/packaged/package/*.crate; do
    tar -xzf "$crate" -C "$work/crates"
done
# The library crates come from their packages, as they would from a registry.
patches=()
for folder in "$work"/crates/fifteen-[a-z]*; do
    name=$(basename "$folder")
    patches+=(--config "patch.crates-io.${name%-*}.path=\"$folder\"")
done
install_anew --path "$work"/crates/fifteen-[0-9]* --root "$work/from-crates" "${patches[@]}" "$@"
try "$work/from-crates" "From the packaged crates"
