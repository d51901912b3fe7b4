#!/usr/bin/env python3
"""Counts the tables in results/patterns/, and works out the bounds of results/bounds.md from them.

    scripts/patterns.py [PATTERN...]    the tables whose names match, such as '6x5*'; with none, all of them
    scripts/patterns.py --bounds        the tables that the bounds rest on, each twice, and then the bounds
    scripts/patterns.py --bounds --kept the bounds, counting only what is not yet there

FIFTEEN and BOUNDS name the program and the example `bounds`; by default they are built from this checkout.
The two largest STM tables need 21 GiB of memory, so on a machine of 24 GiB set FIFTEEN_MEMORY=22GiB. The bounds need 11.
"""

import argparse
import fnmatch
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "results/patterns"
PUBLISHED = ROOT / "notation/published"
WORK = ROOT / "target/patterns"

# The plain search takes a byte for each list of cells, and goes up to this many.
MOST_PLAIN_BYTES = 10**9

# The 24 puzzle's proof lists its first stage's positions from this depth on.
DEEP = 42

FIRST = "5x5-seven-mtm"
PICTURES = {
    FIRST: "1 2 3 4 5/6 * * * */* * * * */* * * * */21 * * * *",
    "5x5-last-two-mtm": "@ @ @ @ @/@ * * * */11 * * * */16 * * * */@ * * * *",
}
FOR_BOUNDS = [*PICTURES, "6x5-to-5x5-mtm", "6x6-row-mtm", "5x4-to-3x4-mtm", "6x3-to-3x3-mtm"]

# It differs from the published table, and so is counted twice too.
DISPUTED = "6x3-to-3x3-stm"


@dataclass
class Programs:
    fifteen: str
    bounds: str


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def program(variable: str, path: str, *target: str) -> str:
    if variable not in os.environ:
        subprocess.run(["cargo", "build", "--release", "--quiet", *target], check=True, cwd=ROOT)
    return os.environ.get(variable, str(ROOT / "target/release" / path))


def pictures() -> dict[str, str]:
    """Each table's picture: the published stages in both metrics, and the stages of the bounds."""
    found = dict(PICTURES)
    for path in sorted(PUBLISHED.glob("stages/*.tsv")):
        goal = next(line for line in path.read_text().splitlines() if line.startswith("# goal: "))
        found |= {f"{path.stem[:-4]}-{metric}": goal.removeprefix("# goal: ") for metric in ("stm", "mtm")}
    return found


def counts(text: str) -> list[int]:
    return [int(line.split("\t")[1]) for line in text.splitlines() if line[:1].isdigit()]


def turned(picture: str) -> str:
    """The reflection in the other diagonal. It exchanges rows with columns, and the first tiles with the last."""
    rows = [row.split() for row in picture.split("/")]
    return "/".join(" ".join(reversed(column)) for column in reversed(list(zip(*rows, strict=True))))


def positions(path: Path) -> list[str]:
    return [line for line in path.read_text().splitlines() if not line.startswith("#")]


def sweep(programs: Programs, name: str, picture: str, deep: Path, *flags: str) -> str:
    listing = ["--antipodes", str(deep), "--from-depth", str(DEEP)] if name == FIRST else []
    job = ["--goal", picture, "--metric", name[-3:]]
    return output(programs.fifteen, "count", *job, "--format", "tsv", *listing, *flags)


def count(programs: Programs, name: str, picture: str) -> None:
    """The program itself compares a table with the published one, and fails if they differ."""
    (RESULTS / f"{name}.tsv").write_text(sweep(programs, name, picture, WORK / "deep.txt"))


def confirm(programs: Programs, name: str, picture: str) -> None:
    """Counts a table again in another way, and notes that in its file."""
    path, words = RESULTS / f"{name}.tsv", picture.replace("/", " ").split()
    if len(words) ** (1 + sum(word.isdigit() for word in words)) <= MOST_PLAIN_BYTES:
        way, again = "the plain search of shared/examples/bounds", output(programs.bounds, "table", picture)
    else:
        way = f"fifteen count --goal '{turned(picture)}' --metric {name[-3:]} --kernel avx2"
        again = sweep(programs, name, turned(picture), WORK / "turned.txt", "--kernel", "avx2")
    table = path.read_text()
    require(counts(again) == counts(table), f"the two counts of {name} differ")
    if name == FIRST:
        same = sorted(map(turned, positions(WORK / "turned.txt"))) == sorted(positions(WORK / "deep.txt"))
        require(same, "the two lists of deep positions differ")
    job, *rest = [line for line in table.splitlines(keepends=True) if not line.startswith("# confirmed")]
    path.write_text("".join([job, f"# confirmed, depths 0 to {len(counts(table)) - 1}, by: {way}\n", *rest]))


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise SystemExit(f"error: {fault}")


def diameter(name: str) -> int:
    table = (RESULTS / f"{name}.tsv").read_text()
    require("every position is counted" in table and "# confirmed" in table, f"{name} is not whole and confirmed")
    return len(counts(table)) - 1


def after_free_move(board: str, antipodes: list[list[str]]) -> int:
    """The most moves that a published puzzle takes, if its blank may first go anywhere along one given line."""
    table = counts((PUBLISHED / f"{board}-mtm.tsv").read_text())
    columns, rows = map(int, board.split("x"))
    require(len({tuple(tiles) for tiles in antipodes}) == table[-1], f"some antipodes of {board} are missing")
    blanks = {divmod(tiles.index("0"), columns) for tiles in antipodes}
    lines = [{(row, column) for column in range(columns)} for row in range(rows)]
    lines += [{(row, column) for row in range(rows)} for column in range(columns)]
    require(all(line - blanks for line in lines), f"every cell of some line of {board} has an antipode's blank")
    return len(table) - 2


def small_after_free_move(programs: Programs, board: str) -> int:
    output(programs.fifteen, "count", "--board", board, "--antipodes", WORK / "antipodes.txt")
    return after_free_move(board, [line.replace("/", " ").split() for line in positions(WORK / "antipodes.txt")])


def print_bounds(programs: Programs) -> None:
    listed = [line.split("\t")[1].split() for line in positions(ROOT / "tests/positions/4x4-mtm-antipodes.tsv")[1:]]
    fifteen = after_free_move("4x4", listed)

    first, second = diameter(FIRST), diameter("5x5-last-two-mtm")
    fringe = DEEP - 1 + second
    deep, both = map(int, output(programs.bounds, "fringe", WORK / "deep.txt", str(fringe)).split())
    require(deep == sum(counts((RESULTS / f"{FIRST}.tsv").read_text())[DEEP:]), "some deep positions are missing")
    print(f"The first stage's diameter is {first}. Of its positions {deep:,} have depth {DEEP} or more.")
    print(f"{both:,} positions of the fringe are that deep both ways, and each is placed within {fringe} moves.")
    bounds = {
        "5x5": [DEEP - 1, second, fifteen],
        "5x4": [diameter("5x4-to-3x4-mtm"), small_after_free_move(programs, "4x3")],
        "6x3": [diameter("6x3-to-3x3-mtm"), small_after_free_move(programs, "3x3")],
        "6x6": [diameter("6x6-row-mtm"), diameter("6x5-to-5x5-mtm"), fringe + fifteen],
    }
    for board, terms in bounds.items():
        print(f"{board}: {' + '.join(map(str, terms))} = {sum(terms)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--bounds", action="store_true")
    parser.add_argument("--kept", action="store_true")
    arguments = parser.parse_args()
    example = ["--package", "fifteen-shared", "--example", "bounds"]
    programs = Programs(program("FIFTEEN", "fifteen"), program("BOUNDS", "examples/bounds", *example))
    for folder in (RESULTS, WORK):
        folder.mkdir(parents=True, exist_ok=True)
    for name, picture in pictures().items():
        is_named = any(fnmatch.fnmatch(name, pattern) for pattern in arguments.patterns)
        if not is_named or (arguments.bounds and name not in FOR_BOUNDS):
            continue
        path = RESULTS / f"{name}.tsv"
        if not (arguments.kept and path.exists() and (name != FIRST or (WORK / "deep.txt").exists())):
            count(programs, name, picture)
        if (arguments.bounds or name == DISPUTED) and "# confirmed" not in path.read_text():
            confirm(programs, name, picture)
    if arguments.bounds:
        print_bounds(programs)


if __name__ == "__main__":
    main()
