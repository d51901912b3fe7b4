#!/usr/bin/env python3
"""Races two builds in CPU time, turn and turn about, and prints a Markdown table.

Exits 1 if their answers differ, if the new one exceeds its --memory, or if a ratio is above --limit.
"""

import argparse
import json
import shlex
import shutil
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from cases import CASES, Case
from timing import ROOT, Scratch, builds, finish, parser

GIB = 1 << 30


@dataclass(frozen=True)
class Run:
    cost: float
    wall: float
    peak_gib: float
    written_gib: float
    answer: list[str]
    """The second column: the positions at each depth, or the length of each solution."""


def machine(case: Case, kernel: str, threads: int) -> str:
    memory = f"--memory {case.memory_gib}GiB" if case.memory_gib else ""
    return f"--threads {threads} {memory} {'' if kernel == 'best' else f'--kernel {kernel}'}"


def run(scratch: Scratch, case: Case, kernel: str, is_baseline: bool) -> Run:
    (scratch.folder / "ledger.db").unlink(missing_ok=True)
    if not case.is_warm:
        shutil.rmtree(scratch.folder / "cache", ignore_errors=True)
    started, output = time.monotonic(), "output"
    if is_baseline:
        processes = [scratch.start("", output)]
    elif case.arguments.startswith("serve"):
        server, _ = scratch.serve(f"{case.arguments.removeprefix('serve')} --exit-when-done --format tsv")
        work = f"work --address-file ledger.address {machine(case, kernel, 1)}"
        processes, output = [scratch.start(work), scratch.start(work), server], "served"
    else:
        form = "json" if case.figure else "tsv"
        processes = [scratch.start(f"{case.arguments} {machine(case, kernel, case.threads)} --format {form}", output)]
    usages = [finish(process) for process in processes]
    wall, peak_gib = time.monotonic() - started, max(usage.peak_bytes for usage in usages) / GIB
    written_gib = sum(usage.written_bytes for usage in usages) / GIB
    shutil.rmtree(scratch.folder / "store", ignore_errors=True)
    if case.figure:
        return Run(json.loads((scratch.folder / output).read_text())[case.figure], wall, peak_gib, written_gib, [])
    answer = [row[1] for row in scratch.rows(output)]
    return Run(sum(usage.cpu for usage in usages), wall, peak_gib, written_gib, answer)


def race(name: str, kernel: str, scratches: dict[str, Scratch], options: argparse.Namespace) -> list[str]:
    """Prints a row for each rival of the new build, and returns what is amiss."""
    case = CASES[name]
    runs: dict[str, list[Run]] = {side: [] for side in scratches}
    for round_ in range(options.rounds):
        # The order turns about, so that a drift in the machine's speed favours neither.
        for side in list(scratches)[:: -1 if round_ % 2 else 1]:
            runs[side].append(run(scratches[side], case, kernel, side == "baseline"))

    new, faults = runs.pop("new"), []
    wall, peak_gib = median(one.wall for one in new), max(one.peak_gib for one in new)
    if case.memory_gib and peak_gib > case.memory_gib:
        faults.append(f"it took {peak_gib:.2f} GiB")
    for side, rival in runs.items():
        if any(one.answer != new[0].answer for one in rival + new) or not (new[0].answer or case.figure):
            sys.exit(f"{name}: the {side} program and the new one do not give the same answer")
        ratios = [ours.cost / theirs.cost for ours, theirs in zip(new, rival, strict=True)]
        costs = [f"{median(one.cost for one in each):.{0 if case.figure else 2}f}" for each in (rival, new)]
        cells = [f"`{name}`", kernel if side == "old" else f"{kernel}, against the baseline", *costs]
        cells += [f"{median(ratios):.3f}", f"{min(ratios):.2f} to {max(ratios):.2f}", f"{wall:.1f}", f"{peak_gib:.2f}"]
        cells += [" to ".join(f"{median(one.written_gib for one in each):.2f}" for each in (rival, new))]
        print(f"| {' | '.join(cells)} |", flush=True)
        if side == "old" and median(ratios) > options.limit:
            faults.append(f"it is {median(ratios) - 1:.1%} slower")
    return [f"{name}, {kernel}: {fault}" for fault in faults]


def main() -> None:
    arguments = parser(__doc__, "\n".join(f"  {name:26} {case.arguments}" for name, case in CASES.items()))
    arguments.add_argument("cases", nargs="*", default=["short"], help="cases, or groups of them (default: short)")
    kernels = ["best", "avx2"] if " avx2 " in Path("/proc/cpuinfo").read_text() else ["best"]
    arguments.add_argument("--kernel", action="append", help=f"may be repeated (default: {' and '.join(kernels)})")
    arguments.add_argument("--rounds", type=int, default=4, help="runs of each program (default: 4)")
    arguments.add_argument("--limit", type=float, default=1.03, help="the greatest ratio that passes (default: 1.03)")
    arguments.add_argument(
        "--baseline",
        metavar="COMMAND",
        help="also race another program on one case: a command, with absolute paths, "
        "that prints a row for each depth or position with the count or length in its second column",
    )
    options = arguments.parse_args()
    names: list[str] = []
    for wanted in options.cases:
        found = [name for name in CASES if wanted in (name, name.split("/")[0])]
        names += found or arguments.error(f"no case {wanted}")
    if options.rounds < 1:
        arguments.error("--rounds must be at least 1")
    if options.baseline and (len(names) > 1 or CASES[names[0]].figure):
        arguments.error("--baseline needs one case that has an answer")
    programs = {side: [path] for side, path in builds(options).items()}
    if options.baseline:
        programs["baseline"] = shlex.split(options.baseline)

    print("\n| Case | Kernel | Old | New | Ratio | Range | Wall s | Peak GiB | Written GiB |")
    print("| --- | --- |" + " ---: |" * 7)
    faults = []
    for name in names:
        with ExitStack() as stack:
            scratches = {side: stack.enter_context(Scratch(path, options.scratch)) for side, path in programs.items()}
            for side, scratch in scratches.items():
                (scratch.folder / "positions").symlink_to(ROOT / "tests/positions")
                if CASES[name].is_warm:
                    # How the system has paged a table can change a time by a third, so all sides map the same files.
                    (scratches["new"].folder / "tables").mkdir(mode=0o700, exist_ok=True)
                    (scratch.folder / "cache").symlink_to(scratches["new"].folder / "tables")
                    run(scratch, CASES[name], "best", side == "baseline")
            for kernel in options.kernel or kernels:
                faults += race(name, kernel, scratches, options)
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
