#!/usr/bin/env bash
# Builds the program for Windows, and runs it under Wine: the tests of count, solve, draining and the system's calls,
# a stored sweep that is stopped and resumed, and a cluster of Linux and Windows processes whose workers hold the levels.
#
# usage: wine.sh [tests] [resume] [cluster]    by default all three
# Needs Debian or Ubuntu on x86-64, root and micromamba. $FIFTEEN is the program for Linux; by default it is built.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/toolchain.sh

(($#)) || set -- tests resume cluster
for part; do
    [[ $part =~ ^(tests|resume|cluster)$ ]] || { echo "usage: wine.sh [tests] [resume] [cluster]" >&2 && exit 2; }
done
[[ " $* " != *" cluster "* ]] || linux=$(scripts/check/program.sh)
install_packages wine wine wine64
use_windows_toolchain

# Without these overrides a new prefix would offer to download Mono and Gecko, and would add to the desktop's menus.
export WINEPREFIX=$cross/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine CARGO_TARGET_DIR=$cross/build
unset DISPLAY WAYLAND_DISPLAY "${!FIFTEEN_@}"
readonly root=$PWD program=$cross/build/$windows/debug/fifteen.exe agrees="agrees with the published table"
cargo build --locked --target "$windows" --bin fifteen

work=$(mktemp -d)
declare -A pids
finish() {
    kill -KILL "${pids[@]}" 2>/dev/null || true
    wineserver --kill || true # That of this prefix alone.
    rm -rf "$work"
}
trap finish EXIT
mkdir -p "$WINEPREFIX"
wineserver --persistent 2>"$work/wineserver.log"
wine wineboot --init >"$work/wineboot.log" 2>&1
random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
[[ -e $random ]] || x86_64-w64-mingw32-gcc -shared -o "$random" scripts/check/wine_random.c

fail() {
    tail -n 30 "$work"/*/*.log >&2 || true
    echo "error: $1" >&2
    exit 1
}

# usage: start NAME COMMAND...    in the background, with its output in NAME.log
start() {
    : >"$1.log"
    # A shell's background jobs ignore SIGINT, which is what Wine turns into Ctrl-C.
    env --default-signal=INT "${@:2}" >>"$1.log" 2>&1 </dev/null &
    pids[$1]=$!
}

# usage: logged NAME PHRASE    waits for it
logged() {
    local deadline=$((SECONDS + 300))
    until grep -qF -- "$2" "$1.log"; do
        kill -0 "${pids[$1]}" 2>/dev/null || grep -qF -- "$2" "$1.log" || fail "$1 ended without logging '$2'"
        ((SECONDS < deadline)) || fail "$1 has not logged '$2'"
        sleep 0.05
    done
}

# usage: ends NAME CODE PHRASE...    waits for it, and checks its exit code and its log
ends() {
    local code=0 phrase
    timeout 300 tail --pid "${pids[$1]}" --sleep-interval 0.1 --follow /dev/null || fail "$1 has not ended"
    wait "${pids[$1]}" 2>/dev/null || code=$?
    unset "pids[$1]"
    ((code == $2)) || fail "$1 ended with $code, and not $2"
    for phrase in "${@:3}"; do
        grep -qF -- "$phrase" "$1.log" || fail "$1 never logged '$phrase'"
    done
}

# usage: never NAME PHRASE
never() {
    ! grep -qF -- "$2" "$1.log" || fail "$1 logged '$2'"
}

check_tests() {
    cd "$root"
    cargo test --locked --target "$windows" --no-fail-fast --test count --test solve --test state --test drain
    # The program is named too, so that the libraries keep their features and are not built again.
    cargo test --locked --target "$windows" --no-fail-fast --lib --package=fifteen{,-machine,-storage}
}

check_resume() {
    local count=(wine "$program" count --board 4x3 --metric stm --depth 34 --threads 1 --store 'the store\levels')
    start stopped "${count[@]}" --store-every 1h
    logged stopped "depth 14:"
    kill -INT "${pids[stopped]}"
    ends stopped 1 stopping "run the same command again"

    start killed "${count[@]}" --store-every 0s
    logged killed "depth 22:"
    kill -KILL "${pids[killed]}"
    ends killed 137 resuming
    never killed "depth 13:"

    start resumed "${count[@]}"
    ends resumed 0 resuming "depths 0 to 34: $agrees"
    never resumed "depth 20:"
    never resumed damaged
}

# usage: cluster_under COMMAND...    that runs the server's program
cluster_under() {
    local access=(--address-file address --token-file token)
    local worker=(work "${access[@]}" --threads 1 --memory 1GiB --peer-listen 127.0.0.1:0 --cache cache)
    start server "$@" serve "${access[@]}" --board 4x3 --depth 20 --engine sweep --state ledger.db \
        --listen 127.0.0.1:0 --audit all --exit-when-done
    logged server "listening on"
    # Wine turns an access list of one user into rights for that user's group as well.
    [[ $(stat --format %a token) == ??0 ]] || fail "the new token is not private"

    # These two lack the room to finish, so the job stands still while both hold levels.
    start linux "$linux" "${worker[@]}" --host linux --scratch linux --scratch-limit 6MiB
    start windows wine "$program" "${worker[@]}" --host windows --scratch windows --scratch-limit 6MiB
    logged linux "joined as"
    logged windows "joined as"
    local deadline=$((SECONDS + 300))
    until compgen -G 'linux/*.level' >/dev/null && compgen -G 'windows/*.level' >/dev/null; do
        ((SECONDS < deadline)) || fail "the workers do not both hold levels"
        sleep 0.1
    done
    logged server "waits for room"

    cp token exposed && chmod 644 exposed
    start status wine "$program" status --address-file address --token-file exposed
    ends status 0 "other users can read the token" linux windows

    kill -INT "${pids[windows]}"
    ends windows 1 stopping
    never windows "other users can read"
    start again wine "$program" "${worker[@]}" --host windows --scratch windows --scratch-limit 6MiB
    logged again "joined as"
    touch windows/drain
    logged again draining
    start heir "$linux" "${worker[@]}" --host linux --scratch heir --scratch-limit 8MiB
    ends again 0 "handed over"
    [[ -z $(ls windows) ]] || fail "the drained worker has left files"

    start last wine "$program" "${worker[@]}" --host windows
    ends server 0 "depths 0 to 20: $agrees" "(100.0%) were recomputed"
    never server "goes back"
    ends last 0 "in memory" "the job is complete"
    ends heir 0 "the job is complete"
    ends linux 0 "the job is complete"
}

check_cluster() {
    cluster_under "$linux"
    mkdir "$work/cluster-under-windows" && cd "$_"
    cluster_under wine "$program"
}

for part; do
    mkdir -p "$work/$part" && cd "$_"
    "check_$part"
    echo "$part: passed"
done
