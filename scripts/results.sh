#!/usr/bin/env bash
# Regenerates the files in results/.
#
#   scripts/results.sh [PATTERN...]    those whose names match a pattern, such as '4x4-stm*'; by default, all
#   scripts/results.sh --list          each name, with its command
#
# FIFTEEN names the program; by default it is built from this checkout. Sweeps from disk keep their stores in
# target/sweeps until they finish, so they resume; that of 5x3 needs 45 GB. Counts on wide boards keep their ledgers in
# target/records, so they resume too.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly sweeps=target/sweeps records=target/records
patterns=("${@:-*}")
if [[ ${1:-} != --list && -z ${FIFTEEN:-} ]]; then
    cargo build --release --quiet
    FIFTEEN=$PWD/target/release/fifteen
fi

# is_wanted NAME ARGUMENTS...: whether to run this step. With --list, it prints the step instead.
is_wanted() {
    local pattern
    if [[ ${patterns[0]} == --list ]]; then
        printf '%s\tfifteen %s\n' "$1" "${*:2}"
        return 1
    fi
    for pattern in "${patterns[@]}"; do
        # shellcheck disable=SC2053 # The pattern is meant to match as a glob.
        [[ $1 == $pattern ]] && echo "== $1: fifteen ${*:2}" >&2 && return
    done
    return 1
}

hardware() {
    local processor
    processor=$(sed -n 's/^model name\s*: //p;T;q' /proc/cpuinfo 2>/dev/null || true)
    echo "${processor:-$(uname -m)}, $(getconf _NPROCESSORS_ONLN) cores"
}

# keep FILE ARGUMENTS TEXT: writes results/FILE, headed by its command and hardware.
keep() {
    mkdir -p "$(dirname "results/$1")"
    printf '# command: fifteen %s --format tsv\n# hardware: %s\n' "$2" "$(hardware)" >"results/$1"
    # The program's own command leaves out the flags that say how this run was made, such as --radius.
    grep -v -e '^# command: ' -e '^# hardware: ' <<<"$3" >>"results/$1"
}

# run_in FOLDER ARGUMENTS...: runs the program there, though FIFTEEN may be a path from the checkout.
run_in() {
    local program=$FIFTEEN
    [[ $program != */* ]] || program=$(realpath "$program")
    mkdir -p "$1" && cd "$1" && "$program" "${@:2}" --format tsv
}

# result NAME ARGUMENTS...: keeps what the command prints as results/NAME.tsv, if it succeeds.
result() {
    is_wanted "$@" || return 0
    local output
    output=$("$FIFTEEN" "${@:2}" --format tsv)
    keep "$1.tsv" "${*:2}" "$output"
}

# sweep NAME ARGUMENTS...: the same for a sweep from disk, with the HMM tables and antipodes that it writes.
sweep() {
    is_wanted "$@" || return 0
    local folder=$sweeps/$1 output file
    output=$(run_in "$folder" "${@:2}")
    keep "$1.tsv" "${*:2}" "$output"
    for file in "$folder"/hmm/*.tsv "$folder"/*.txt; do
        [[ ! -f $file ]] || keep "${file#"$folder"/}" "${*:2}" "$(cat "$file")"
    done
    rm -r "$folder"
}

# confirm NAME ARGUMENTS...: counts again by the other engine, and notes in results/NAME.tsv how deep the two agree.
confirm() {
    is_wanted "$@" || return 0
    local file=results/$1.tsv folder=$sweeps/confirm-${1##*/} output depths kept
    output=$(run_in "$folder" "${@:2}")
    rm -r "$folder"
    depths=$("$FIFTEEN" verify "$file" --against - --format tsv <<<"$output" | awk -F'\t' '$1 == "positions" { print $2 }')
    kept=$(grep -v '^# confirmed' "$file")
    awk -v note="# confirmed, depths $depths, by: fifteen ${*:2}" '{ print } NR == 2 { print note }' <<<"$kept" >"$file"
}

# sift FOLDER RADIUS ARGUMENTS...: counts with a table of that radius, or goes on counting. It leaves the ledger, the
# output and the CPU seconds of each attempt in the folder.
sift() {
    local run=$1/radius$2 TIMEFORMAT='%U %S'
    [[ ! -f $run.tsv ]] || return 0
    mkdir -p "$1"
    { time "$FIFTEEN" "${@:3}" --radius "$2" --state "$run.db" --cache "$run.cache" --format tsv >"$run.out" 2>&3; } \
        3>&2 2>>"$run.seconds"
    rm -rf "$run.cache"
    mv "$run.out" "$run.tsv"
}

# record NAME RADIUS RADIUS ARGUMENTS...: counts with two different tables, and keeps the counts as results/NAME.tsv if
# they agree unit by unit.
record() {
    is_wanted "$1" "${@:4}" --radius "$2" || return 0
    local folder=$records/$1 radius cost costs='' units
    (($2 != $3))
    for radius in "$2" "$3"; do
        sift "$folder" "$radius" "${@:4}"
        cost=$(awk '{ sum += $1 + $2 } END { printf "%.0f", sum }' "$folder/radius$radius.seconds")
        costs+="${costs:+, and }$cost s at radius $radius"
    done
    units=$("$FIFTEEN" verify "$folder/radius$2.db" --against "$folder/radius$3.db" --format tsv | sed -n 's/^# Units: //p')
    [[ $units == *'agree unit by unit.' ]]
    keep "$1.tsv" "${*:4} --radius $2" "# confirmed with --radius $3: $units
# CPU time: $costs
$(cat "$folder/radius$2.tsv")"
    rm -r "$folder"
}

# b_file SEQUENCE NAME: writes results/NAME.tsv in the form that the OEIS takes for a sequence, such as b090031.
b_file() {
    [[ ${patterns[0]} != --list && -f results/$2.tsv ]] || return 0
    awk -F'\t' '/^[0-9]/ { print $1, $2 }' "results/$2.tsv" >"results/$1.txt"
}

small_boards=(2x2 3x2 2x3 4x2 2x4 3x3 5x2 2x5 4x3 3x4 6x2 2x6)
on_disk=(--store store --keep none)

# Published tables, by scatter.
result 4x4-mtm-mackenzie count --depth 23
result 4x4-mtm-stannic count --depth 24 --fixed 0,12,15
result 4x4-stm count --metric stm --depth 34
result 4x4-stm-edge count --metric stm --depth 34 --blank 14
result 4x4-stm-centre count --metric stm --depth 34 --blank 10
for board in "${small_boards[@]}"; do
    for metric in stm mtm; do
        result "small/$board-$metric" count --board "$board" --metric "$metric" --engine scatter --cache none
        confirm "small/$board-$metric" count --board "$board" --metric "$metric" --engine sweep
    done
done

# Published tables, by the sweep.
sweep 7x2-mtm count --board 7x2 "${on_disk[@]}" --memory 1GiB --hmm-tables hmm --antipodes 7x2-mtm-antipodes.txt
sweep 7x2-stm count --board 7x2 --metric stm "${on_disk[@]}" --memory 1GiB --antipodes 7x2-stm-antipodes.txt
sweep 5x3-mtm count --board 5x3 "${on_disk[@]}" --hmm-tables hmm --antipodes 5x3-mtm-antipodes.txt
sweep 5x3-stm count --board 5x3 --metric stm "${on_disk[@]}" --antipodes 5x3-stm-antipodes.txt
sweep 4x4-mtm-sweep count --depth 22 "${on_disk[@]}" --memory 4GiB
sweep 4x4-stm-sweep count --metric stm --depth 35 "${on_disk[@]}" --memory 4GiB

# Unpublished tables, each confirmed by the other engine.
for board in "${small_boards[@]}"; do
    result "hmm/$board-hmm" count --board "$board" --metric hmm --engine sweep
    confirm "hmm/$board-hmm" count --board "$board" --metric hmm --engine scatter --cache none
done
for board_and_depth in 7x2:13 2x7:13 5x3:11 3x5:11; do
    board=${board_and_depth%:*} depth=${board_and_depth#*:}
    confirm "hmm/$board-hmm" count --board "$board" --metric hmm --depth "$depth" --engine scatter --cache none
done
result hmm/4x4-hmm count --metric hmm --depth 11 --engine scatter
confirm hmm/4x4-hmm count --metric hmm --depth 11 "${on_disk[@]}"
result 4x4-mtm-edge count --depth 24 --blank 14 --engine scatter
confirm 4x4-mtm-edge count --depth 20 --blank 14 "${on_disk[@]}"
result 4x4-mtm-centre count --depth 24 --blank 10 --engine scatter
confirm 4x4-mtm-centre count --depth 20 --blank 10 "${on_disk[@]}"

# Wide boards, the cheapest first. The last needs 17 GiB of disk, and a --memory of 23 GiB: on a machine of 24 GiB,
# set FIFTEEN_MEMORY=23600MiB.
record 6x3-mtm 14 13 count --board 6x3 --metric mtm --depth 18
record 6x3-stm 23 22 count --board 6x3 --metric stm --depth 30
for blank in 18 12 23 22 17; do
    record "5x5-stm-blank$blank" 20 19 count --board 5x5 --metric stm --blank "$blank" --depth 27
done
record 5x4-mtm 13 12 count --board 5x4 --metric mtm --depth 18
record 5x4-stm 22 21 count --board 5x4 --metric stm --depth 30
record 6x6-mtm 11 10 count --board 6x6 --metric mtm --depth 15
record 6x6-stm 21 20 count --board 6x6 --metric stm --depth 29
record 5x5-mtm 14 13 count --board 5x5 --metric mtm --depth 19
record 5x5-stm 25 26 count --board 5x5 --metric stm --depth 35
b_file b090031 5x5-stm
b_file b090032 6x6-stm

# The fifteen puzzle's antipodes, solved.
for metric in mtm stm; do
    result "4x4-$metric-antipodes-solved" solve --metric "$metric" --file "tests/positions/4x4-$metric-antipodes.tsv"
done
