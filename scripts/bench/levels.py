#!/usr/bin/env python3
"""Runs sweeps, and prints the sizes of their levels as rows for engines/sweep/src/forecast/sizes.tsv."""

import argparse
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from itertools import accumulate
from math import factorial
from pathlib import Path

ANTIPODE_LIMIT = 10_000_000
SIZES = "SELECT avg(value ->> 'bytes') FROM counted, json_each(stored) GROUP BY round ORDER BY round"


def row(ledger: Path, program: str, compression: str) -> str:
    table = json.loads(subprocess.check_output([program, "merge", ledger, "--format", "json", "--quiet"]))
    job, within = table["job"], list(accumulate(count["positions"] for count in table["counts"]))
    columns, rows = map(int, job["board"].split("x"))
    positions = factorial(columns * rows) // 2
    kept = sum(seen + ANTIPODE_LIMIT < positions for seen in within) if within[-1] == positions else "-"
    with closing(sqlite3.connect(ledger)) as database:
        kilobytes = [size / 1000 for (size,) in database.execute(SIZES)]
    sizes = " ".join(f"{size:.3g}" if size < 100 else f"{size:.0f}" for size in kilobytes)
    return "\t".join([job["board"], job["metric"], compression, str(kept), sizes])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("program", help="the path of a fifteen binary")
    arguments.add_argument("jobs", nargs="+", help="each BOARD,METRIC[,DEPTH], or the ledger of a finished sweep")
    arguments.add_argument("--compress", default="none", choices=["none", "zstd"])
    arguments.add_argument("--scratch", default=".", help="a folder with room for the levels")
    options = arguments.parse_args()
    for job in options.jobs:
        with tempfile.TemporaryDirectory(dir=options.scratch) as store:
            ledger = Path(job)
            if not ledger.is_file():
                values = zip(["board", "metric", "depth"], job.split(","), strict=False)
                flags = [f"--{name}={value}" for name, value in values]
                flags += ["--store", store, "--keep=none", "--compress", options.compress, "--quiet"]
                flags += ["--store-every=1d"] if options.compress == "none" else []
                subprocess.run([options.program, "count", *flags], stdout=subprocess.DEVNULL, check=True)
                ledger = Path(store) / "ledger.sqlite"
            print(row(ledger, options.program, options.compress), flush=True)


if __name__ == "__main__":
    main()
