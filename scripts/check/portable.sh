#!/usr/bin/env bash
# Runs what scripts/portable.sh has built, outside the checkout: each program on glibc 2.17 itself, the one for aarch64
# under QEMU, and the x86-64 wheel as pipx installs it.
#
# usage: portable.sh [DEPTH]    of the count that the x86-64 ones run; by default 23, the README's
# Needs x86-64 Linux, qemu-user, Python 3 and micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly depth=${1:-23} folder=$PWD/target/portable
[[ -d $folder/glibc ]] || micromamba create --yes --quiet --prefix "$folder/glibc" --override-channels \
    --channel conda-forge sysroot_linux-64=2.17 sysroot_linux-aarch64=2.17
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$folder"/dist/* "$work"
cd "$work"
export FIFTEEN_CACHE=$work/cache

# usage: agrees WHAT PHRASE COMMAND...
agrees() {
    local output
    output=$("${@:3}" 2>&1) || true
    [[ $output == *"$2"* && $output == *"agrees with the published table"* && $output != *error:* ]] ||
        { echo "$1: $output" >&2 && exit 1; }
    echo "$1: agrees with the published table"
}

old=$folder/glibc/x86_64-conda-linux-gnu/sysroot/lib64
agrees "x86-64 on glibc 2.17" "depths 0 to $depth" \
    "$old/ld-linux-x86-64.so.2" --library-path "$old" ./fifteen-x86_64-linux count --depth "$depth"
for job in "--depth 14" "--board 5x2 --engine sweep" "--board 5x5 --metric stm --depth 14"; do
    # shellcheck disable=SC2086 # The job is several arguments.
    agrees "aarch64 on glibc 2.17, $job" "neon kernel" \
        qemu-aarch64 -L "$folder/glibc/aarch64-conda-linux-gnu/sysroot" ./fifteen-aarch64-linux count $job
done

python3 -m venv tools
tools/bin/pip install --quiet pipx
PIPX_HOME=$work/pipx PIPX_BIN_DIR=$work/bin PIPX_MAN_DIR=$work/man tools/bin/pipx install --quiet ./*linux*x86_64.whl
agrees "the wheel" "depths 0 to $depth" bin/fifteen count --depth "$depth"
