#!/usr/bin/env python3
"""Times the answers of `fifteen solve --stream`, from the writing of a line to the reading of its answer.

Usage: stream.py PROGRAM [FLAG...]. The flags go to `solve`. Run it twice, so that the tables are in the cache.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

KORF = Path(__file__).resolve().parents[2] / "tests/positions/4x4-korf100.tsv"
SIDE = 4


def scrambled(generator: random.Random, steps: int) -> str:
    """A position that a random walk reaches, which never turns straight back."""
    cells = [*range(1, SIDE * SIDE), 0]
    blank = before = SIDE * SIDE - 1
    for _ in range(steps):
        row, column = divmod(blank, SIDE)
        beside = [cell for cell in range(SIDE * SIDE) if abs(cell // SIDE - row) + abs(cell % SIDE - column) == 1]
        before, blank = blank, generator.choice([cell for cell in beside if cell != before])
        cells[before], cells[blank] = cells[blank], 0
    return " ".join(map(str, cells))


def korf() -> list[str]:
    header, *rows = (line.split("\t") for line in KORF.read_text().splitlines() if not line.startswith("#"))
    return [row[header.index("position")] for row in rows]


def main() -> None:
    generator = random.Random(1)
    easy = [scrambled(generator, 30) for _ in range(1000)]
    groups = {"first answer": easy[:1], "easy": easy, "Korf's 100": korf(), "easy, after those": easy}
    command = [sys.argv[1], "solve", "--stream", "--quiet", "--format", "json", *sys.argv[2:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as solver:
        assert solver.stdin and solver.stdout
        for name, positions in groups.items():
            times = []
            for position in positions:
                started = time.perf_counter()
                solver.stdin.write(position + "\n")
                answer = solver.stdout.readline()
                times.append(1000 * (time.perf_counter() - started))
                if "length" not in json.loads(answer):
                    sys.exit(f"{position}: {answer}")
            print(f"{name:20} median {statistics.median(times):7.2f} ms, slowest {max(times):7.2f} ms")


if __name__ == "__main__":
    main()
