#!/usr/bin/env python3
"""Holds the server, its workers and shards to their goals, on loopback: an earlier build, and then the new one.

Exits 1 if the new one misses a goal. Their CPU times are raced by race.py.
"""

import json
import resource
import signal
import sqlite3
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from timing import Process, Scratch, build_checkout, builds, finish, parser

MEBIBYTE = 1 << 20
POLL_SECONDS = 0.25
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Bench(Scratch):
    missed = False
    # The flags by which a sweep's server and its holders know one another.
    access = ""

    def __init__(self, program: str, parent: Path, depth: int, kernel: str | None) -> None:
        super().__init__([program], parent)
        self.job = f"--depth {depth}"
        self.machine = "--memory 2GiB" + (f" --kernel {kernel}" if kernel else "")

    def count(self, arguments: str) -> float:
        return finish(self.start(f"count {self.job} {self.machine} --threads 2 {arguments}", "counted")).cpu

    def work(self, url: str) -> Process:
        return self.start(f"work --server {url} {self.machine} --threads 1")

    def report(self, figure: str, is_met: bool) -> None:
        self.missed |= not is_met
        print(f"  {'met   ' if is_met else 'MISSED'} {figure}", flush=True)


def fetch_status(url: str) -> tuple[Any, float]:
    """The status, and how many seconds it took to arrive."""
    started = time.perf_counter()
    with DIRECT.open(f"{url}/status.json", timeout=30) as reply:
        body = reply.read()
    took = time.perf_counter() - started
    return json.loads(body), took


def follow(url: str, pause: float, is_over: Callable[[Any], bool]) -> list[tuple[Any, float]]:
    samples = [fetch_status(url)]
    while not is_over(samples[-1][0]):
        samples[-1][0].pop("workers")
        time.sleep(pause)
        samples.append(fetch_status(url))
    return samples


def overhead(bench: Bench) -> None:
    """A server and two one-thread workers against `count` on two threads; and how good the time left is."""
    alone = bench.count("--cache own-cache --format tsv")
    server, url = bench.serve(f"{bench.job} --exit-when-done --format tsv")
    workers = [bench.work(url), bench.work(url)]
    samples = [status for status, _ in follow(url, POLL_SECONDS, lambda status: status["complete"])]
    served, *worked = [finish(process) for process in [server, *workers]]
    bench.report(f"the tables are equal. {samples[-1]['verdict']}", bench.rows("served") == bench.rows("counted"))
    total = served.cpu + sum(usage.cpu for usage in worked)
    bench.report(
        f"{total:.1f} CPU seconds ({served.cpu:.1f} in the server) against {alone:.1f} for count: "
        f"{total / alone:.3f} times (at most 1.1)",
        total <= 1.1 * alone,
    )

    end = samples[-1]["snapshot_time"]
    start = next(status["snapshot_time"] for status in samples if status["workers_active"])
    # In the last tenth, the spacing of the snapshots is itself a good part of the time left.
    judged = [status for status in samples if 0.05 <= (status["snapshot_time"] - start) / (end - start) <= 0.9]
    errors = [(status["seconds_left"] or 0) / (end - status["snapshot_time"]) - 1 for status in judged]
    bench.report(
        f"the time left was off by {errors[0]:+.1%} after a twentieth of {end - start:.0f} s, "
        f"and by {min(errors):+.1%} to {max(errors):+.1%} from there to nine tenths (within 20%)",
        max(map(abs, errors)) <= 0.2,
    )


def hold(bench: Bench, job: str, workers: list[str]) -> tuple[float, float, float]:
    """A sweep on workers that hold its levels: its seconds, its CPU seconds, and the bytes fetched over those made."""
    started = time.perf_counter()
    sweep = f"{job} --engine sweep --compress none --holder-timeout 5m"
    server, url = bench.serve(f"{sweep} {bench.access} --exit-when-done --format tsv")
    crew = [bench.start(f"work --server {url} {bench.access} --threads 1 {more}") for more in workers]
    cpu = sum(finish(process).cpu for process in [*crew, server])
    took = time.perf_counter() - started
    finish(bench.start(f"verify served {job}"))
    with closing(sqlite3.connect(bench.folder / "ledger.db")) as ledger:
        fetched, produced = ledger.execute("SELECT network_bytes, produced_bytes FROM held_levels").fetchone()
    return took, cpu, fetched / produced


def rounds(bench: Bench) -> None:
    """The 4x3 sweep on a server and two workers, against `count` in memory, by the clock."""
    started = time.perf_counter()
    finish(bench.start("count --board 4x3 --engine sweep --threads 2"))
    alone = time.perf_counter() - started
    took, _, _ = hold(bench, "--board 4x3", ["--memory 1GiB"] * 2)
    bench.report(f"{took:.2f} s against {alone:.2f} for count (at most 2 s more than twice)", took <= 2 + 2 * alone)


def held(bench: Bench) -> None:
    """The 7x2 sweep on four workers with scratch folders, against `count` from disk. Each has 1 GiB."""
    alone = finish(
        bench.start(
            "count --board 7x2 --store store --keep none --store-every 0s --compress none --threads 2 --memory 1GiB"
        )
    ).cpu
    took, cpu, share = hold(bench, "--board 7x2", [f"--memory 1GiB --scratch scratch-{worker}" for worker in range(4)])
    bench.report(
        f"{cpu:.1f} CPU seconds in {took:.0f} s against {alone:.1f} for count: {cpu / alone:.2f} times (at most 1.25), "
        f"with {share:.2f} of the bytes fetched",
        cpu <= 1.25 * alone,
    )


def fetched(bench: Bench) -> None:
    """What three workers fetch of the 4x4 sweep to depth 18, which they hold in memory."""
    took, cpu, share = hold(bench, "--depth 18", ["--memory 6GiB"] * 3)
    bench.report(f"{share:.2f} of the bytes made (under 0.5), in {took:.0f} s and {cpu:.0f} CPU seconds", share < 0.5)


def load(bench: Bench) -> None:
    """2,000 simulated workers fill a ledger, a unit in each report, while the status is read."""
    workers, interval_milliseconds = 2000, 1600
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (2 * workers, most_files))
    simulator = build_checkout("--example=load") / "examples/load"
    server, url = bench.serve(f"{bench.job} --audit none")
    arguments = [url.rsplit(":", 1)[1], str(workers), str(interval_milliseconds)]
    crowd = subprocess.Popen([simulator, *arguments])
    bench.callback(crowd.kill)
    samples = follow(url, 0.05, lambda status: status["complete"] or crowd.poll() is not None)
    if crowd.wait() != 0:
        sys.exit("the simulated workers failed")
    server.terminate()
    # The counts are made up, so they differ from the published ones.
    usage = finish(server, expected=1)

    busy = [(status, took) for status, took in samples if 0.01 < status["progress"] < 0.95]
    (first, _), (last, _) = busy[0], busy[-1]
    rate = (last["units_solved"] - first["units_solved"]) / (last["snapshot_time"] - first["snapshot_time"])
    fewest = min(status["workers_active"] for status, _ in busy)
    bench.report(f"{fewest} workers, and {rate:.0f} durable reports a second", fewest == workers and rate >= 1000)
    times = [1000 * took for _, took in samples]
    bench.report(
        f"{len(times)} readings of the status: median {statistics.median(times):.1f} ms, longest {max(times):.1f} ms",
        max(times) <= 100,
    )
    bench.report(
        f"the server peaked at {usage.peak_bytes / MEBIBYTE:.0f} MiB, and used {usage.cpu:.1f} CPU seconds",
        usage.peak_bytes < 256 * MEBIBYTE,
    )

    # Idle and in turn, so that neither the commits nor the machine's drift is taken for the status's own cost.
    urls = [bench.serve(f"{bench.job} --audit none", ledger)[1] for ledger in ("empty", "ledger")]
    readings = [[1000 * fetch_status(url)[1] for url in urls] for _ in range(2000)]
    empty, full = (statistics.mean(times) for times in zip(*readings, strict=True))
    bench.report(
        f"with no workers: {empty:.2f} ms on an empty ledger, {full:.2f} ms on a full one", full < 1.25 * empty
    )


def shards(bench: Bench) -> None:
    """The costs of sixteen shards, with their table already built."""
    bench.count("--shard 0/1000000")
    costs = [bench.count(f"--shard {shard}/16 --state {shard}.db") for shard in range(16)]
    finish(bench.start("merge " + " ".join(f"{shard}.db" for shard in range(16))))
    mean = statistics.mean(costs)
    bench.report(
        f"shards took {min(costs):.2f} to {max(costs):.2f} CPU seconds: the slowest {max(costs) / mean:.3f} times "
        "the mean (at most 1.25)",
        max(costs) <= 1.25 * mean,
    )


def stop(bench: Bench) -> None:
    """How long a busy worker takes to go after SIGTERM."""
    server, url = bench.serve(bench.job)
    for is_frozen in (False, True):
        before = fetch_status(url)[0]["units_solved"]
        worker = bench.work(url)
        while fetch_status(url)[0]["units_solved"] < before + 100:
            time.sleep(POLL_SECONDS)
        if is_frozen:
            server.send_signal(signal.SIGSTOP)
        started = time.perf_counter()
        worker.terminate()
        finish(worker)
        took = time.perf_counter() - started
        bench.report(f"it went in {took:.2f} s from a {'frozen' if is_frozen else 'live'} server (within 5)", took <= 5)
        time.sleep(2 * POLL_SECONDS)


# The last release has no workers that hold levels, so these run on the new build alone.
HOLDING = (rounds, held, fetched)


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (overhead, load, shards, stop, *HOLDING)}
    summary = "\n".join(f"  {name:9} {benchmark.__doc__}" for name, benchmark in benchmarks.items())
    arguments = parser(__doc__, summary)
    arguments.add_argument("benchmark", choices=benchmarks)
    arguments.add_argument("--depth", type=int, default=23, help="of the 4x4 MTM count")
    arguments.add_argument("--kernel", help="default: the best")
    arguments.add_argument("--tls", action="store_true", help="give workers that hold levels a token, and so TLS")
    options = arguments.parse_args()
    for side, program in builds(options, with_old=benchmarks[options.benchmark] not in HOLDING).items():
        print(side, flush=True)
        with Bench(program, options.scratch, options.depth, options.kernel) as bench:
            bench.access = "--token-file token" if options.tls else ""
            benchmarks[options.benchmark](bench)
    sys.exit("the new build missed a goal" if bench.missed else 0)


if __name__ == "__main__":
    main()
