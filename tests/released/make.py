#!/usr/bin/env python3
"""Freezes what a release stores and prints. Run it once for each release; never remake an earlier release's folder.

A folder need have only the parts that its release changed. Needs `unshare`, to give the program a host name that is not
this machine's.
"""

import argparse
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

AS_HOST = ["unshare", "--map-root-user", "--uts", "sh", "-c", 'hostname released && exec "$@"', "sh"]
MACHINE = {"PATH": "/usr/bin:/bin", "FIFTEEN_CACHE": "cache", "FIFTEEN_THREADS": "1", "FIFTEEN_QUIET": "true"}

SCATTER = "--depth 11 --fixed stannic"
# Each sweep's job, and the first round in which it may be stopped.
SWEEPS = {
    "3x3-mtm": ("--board 3x3", 9),
    "3x3-stm": ("--board 3x3 --metric stm --blank 1 --depth 20", 10),
    "3x3-hmm": ("--board 3x3 --metric hmm", 9),
    "5x2-mtm": ("--board 5x2 --depth 16", 10),
    "2x4-stm": ("--board 2x4 --metric stm", 8),
    "4x3-hmm": ("--board 4x3 --metric hmm --depth 6", 4),
    "7x2-stm": ("--board 7x2 --metric stm --depth 14", 6),
    "4x4-mtm": ("--depth 4", 2),
}
# Deep enough for full-size blocks to be matrices. Those stores would be too large to keep, but their digests are not.
DENSE = {"stm": "--board 7x2 --metric stm --depth 36", "mtm": "--board 7x2 --depth 19"}
# Stores of version 2: the job, the packing and the first round. Only these rounds' files are large enough to pack.
PACKED = {
    "4x3-mtm-lz4": ("--board 4x3 --depth 10", "lz4", 9),
    "4x3-hmm-zstd": ("--board 4x3 --metric hmm --depth 6", "zstd", 9),
    "3x3-stm-lz4": ("--board 3x3 --metric stm --depth 22", "lz4", 18),
    "7x2-mtm-zstd": ("--board 7x2 --depth 13", "zstd", 13),
}
# The mirror pairs these jobs' files. On 4x4 a sweep that is deep enough for matrices is too long for a test.
PAIRED_STORE = "--board 4x4 --metric stm --depth 3"
PAIRED_DENSE = "--board 3x3 --metric stm"
UNSAVED = "--board 7x2 --metric stm --depth 14"
# Levels that the workers hold: the job, the server's settings, the workers' settings and the first round.
HELD = {
    "plain": ("--board 4x3 --metric stm --depth 14", "--compress none", "", 11),
    "packed": ("--board 4x3 --depth 11", "--compress zstd", "", 9),
    "copies": ("--board 4x3 --depth 11", "--store store --store-every 0s", "--store store", 9),
}
HELD_FINISHED = "--board 4x2"
SIFT = {"stm": "--board 5x5 --metric stm --depth 14", "mtm": "--board 6x3 --depth 9"}

TRIES = 50
STORE_LEDGER = "store/ledger.sqlite"
PROGRESS = "SELECT round, (SELECT count(*) FROM results WHERE results.round = job.round) FROM job"


class Release:
    """The program, in a scratch folder."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        folder.mkdir()

    def start(self, arguments: str) -> subprocess.Popen[str]:
        command = [*AS_HOST, str(self.program), *arguments.split()]
        return subprocess.Popen(command, cwd=self.folder, env=MACHINE, stdout=subprocess.PIPE, text=True)

    def run(self, arguments: str, code: int = 0) -> str:
        process = self.start(arguments)
        output, _ = process.communicate()
        assert process.returncode == code, arguments
        return output

    def clear(self) -> None:
        shutil.rmtree(self.folder)
        self.folder.mkdir()

    def stop_midway(self, arguments: str, ledger: str, round_: int, units: int = 1) -> None:
        """Stops a count in this round or a later one, with at least `units` of that done. It is a race, so it retries."""
        path = self.folder / ledger
        for _ in range(TRIES):
            path.unlink(missing_ok=True)
            shutil.rmtree(self.folder / "store", ignore_errors=True)
            process = self.start(arguments)
            wait_until(process, path, round_, units)
            process.terminate()
            process.communicate()
            if process.returncode == 1 and progress(path)[1] >= units:
                return
        raise SystemExit(f"{arguments} never stopped in mid-round")

    def serve_to_holders(self, job: str, server: str, workers: str) -> list[subprocess.Popen[str]]:
        """Starts a server, and two workers whose scratch folders are `a` and `b`."""
        serve = f"serve {job} --engine sweep --state ledger.db --audit none --listen 127.0.0.1:0 --exit-when-done"
        work = f"work --address-file address --memory 1GiB {workers}"
        holders = [f"{work} --name {name} --scratch {name}" for name in "ab"]
        return [self.start(arguments) for arguments in [f"{serve} --address-file address {server}", *holders]]

    def has_packed_file(self, folder: str, round_: int) -> bool:
        return any(path.read_bytes()[8] == 2 for path in (self.folder / folder).glob(f"{round_:03}-*.level"))

    def pack(self, job: str, archive: Path, engine: str = "bfs") -> None:
        """Packs the folder, with the job and another engine's table for it."""
        (self.folder / "job").write_text(job + "\n")
        (self.folder / "table.tsv").write_text(self.run(f"count {job} --engine {engine} --format tsv"))
        (self.folder / "address").unlink(missing_ok=True)
        anonymous = ["--owner=0", "--group=0", "--numeric-owner", "--mtime=@0", "--sort=name", "--exclude=./cache"]
        subprocess.run(["tar", "-czf", archive, *anonymous, "-C", self.folder, "."], check=True)


def progress(ledger: Path) -> tuple[int, int]:
    """The open round, and its results so far."""
    try:
        with closing(sqlite3.connect(f"file:{ledger}?mode=ro", uri=True, timeout=0)) as connection:
            return connection.execute(PROGRESS).fetchone() or (0, 0)
    except sqlite3.OperationalError:
        return 0, 0


def wait_until(process: subprocess.Popen[str], ledger: Path, round_: int, units: int) -> None:
    while process.poll() is None and progress(ledger) < (round_, units):
        time.sleep(0.0005)


def freeze_scatter(program: Path, scratch: Path, out: Path) -> None:
    release = Release(program, scratch / "scatter")
    release.stop_midway(f"count {SCATTER} --state ledger.db", "ledger.db", 0, units=300)
    release.run(f"count {SCATTER} --shard 0/3 --state shard-0.db")
    release.stop_midway(f"count {SCATTER} --shard 1/3 --state shard-1.db", "shard-1.db", 0, units=300)
    release.pack(SCATTER, out / "scatter.tar.gz")


def freeze_sift(program: Path, scratch: Path, out: Path) -> None:
    for name, job in SIFT.items():
        release = Release(program, scratch / name)
        release.stop_midway(f"count {job} --state ledger.db", "ledger.db", 0, units=1000)
        release.pack(job, out / f"sift-{name}.tar.gz")


def freeze_stores(program: Path, scratch: Path, out: Path) -> None:
    for name, (job, round_) in SWEEPS.items():
        release = Release(program, scratch / name)
        release.stop_midway(f"count {job} --store store", STORE_LEDGER, round_)
        release.pack(job, out / f"sweep-{name}.tar.gz")


def freeze_digests(release: Release, job: str, archive: Path) -> None:
    release.run(f"count {job} --store store --keep none")
    with closing(sqlite3.connect(release.folder / STORE_LEDGER)) as ledger:
        rows = ledger.execute("SELECT round, unit, digest FROM counted ORDER BY round, unit").fetchall()
    release.clear()
    (release.folder / "digests").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    release.pack(job, archive, engine="scatter")


def freeze_dense(program: Path, scratch: Path, out: Path) -> None:
    for name, job in DENSE.items():
        freeze_digests(Release(program, scratch / name), job, out / f"dense-{name}.tar.gz")


def freeze_paired(program: Path, scratch: Path, out: Path) -> None:
    freeze_digests(Release(program, scratch / "dense"), PAIRED_DENSE, out / "dense-3x3-stm.tar.gz")
    release = Release(program, scratch / "store")
    release.stop_midway(f"count {PAIRED_STORE} --store store", STORE_LEDGER, 2, units=100)
    release.pack(PAIRED_STORE, out / "paired-4x4-stm.tar.gz")


def freeze_packed(program: Path, scratch: Path, out: Path) -> None:
    for name, (job, packing, round_) in PACKED.items():
        release = Release(program, scratch / name)
        release.stop_midway(f"count {job} --store store --keep none --compress {packing}", STORE_LEDGER, round_)
        open_round, _ = progress(release.folder / STORE_LEDGER)
        assert release.has_packed_file("store", open_round - 1), f"{name} has no packed source"
        release.pack(job, out / f"packed-{name}.tar.gz")


def freeze_unsaved(program: Path, scratch: Path, out: Path) -> None:
    """A first run saves depth 7 as it ends. The second saves its first level, and is killed some levels later."""
    release = Release(program, scratch / "unsaved")
    release.run(f"count {UNSAVED.rpartition(' ')[0]} 7 --store store")
    process = release.start(f"count {UNSAVED} --store store --store-every 1h")
    wait_until(process, release.folder / STORE_LEDGER, 11, 1)
    process.kill()
    process.communicate()
    assert process.returncode < 0 and (release.folder / "store/unsaved.txt").exists(), "it ended before the kill"
    release.pack(UNSAVED, out / "unsaved.tar.gz")


def stop_holders_midway(release: Release, job: str, server: str, workers: str, round_: int) -> int:
    """Stops the server and then its workers, each with sources of the open round, and returns that round."""
    ledger = release.folder / "ledger.db"
    for _ in range(TRIES):
        release.clear()
        processes = release.serve_to_holders(job, server, workers)
        wait_until(processes[0], ledger, round_, 2)
        for process in processes:
            process.terminate()
            process.communicate()
        open_round, units = progress(ledger)
        both_hold = all(any((release.folder / name).glob(f"{open_round - 1:03}-*.level")) for name in "ab")
        if processes[0].returncode == 1 and units > 0 and both_hold:
            return open_round
    raise SystemExit(f"{job} never stopped in mid-round with files on both workers")


def freeze_held(program: Path, scratch: Path, out: Path) -> None:
    for name, (job, server, workers, round_) in HELD.items():
        release = Release(program, scratch / name)
        open_round = stop_holders_midway(release, job, server, workers, round_)
        assert any(release.has_packed_file(folder, open_round - 1) for folder in "ab") == (name == "packed")
        release.pack(job, out / f"held-{name}.tar.gz")

    release = Release(program, scratch / "finished")
    for process in release.serve_to_holders(HELD_FINISHED, "", ""):
        process.communicate()
        assert process.returncode == 0, process.args
    release.pack(HELD_FINISHED, out / "held-finished.tar.gz")


def freeze_commands(release: Release, out: Path) -> None:
    shutil.copytree(Path(__file__).with_name("inputs"), release.folder, dirs_exist_ok=True)
    for line in (release.folder / "commands.tsv").read_text().splitlines():
        if not line.startswith("#"):
            name, code, arguments = line.split("\t")
            output = release.run(arguments, int(code))
            if name != "-":
                (out / "outputs" / name).write_text(output)


def freeze_server(release: Release, out: Path, name: str, job: str, store: str) -> None:
    serve = f"serve --board 3x3 {job} {store} --state ledger.db --audit all --listen 127.0.0.1:0"
    server = release.start(f"{serve} --address-file address --format json")
    try:
        address = release.folder / "address"
        while server.poll() is None and not address.exists():
            time.sleep(0.05)
        shutil.copy(address, out / "address")
        release.run(f"work --address-file address --name worker {store}")
        time.sleep(1)  # The status may be a quarter of a second old.
        for form in ("json", "tsv"):
            status = release.run(f"status --address-file address --format {form}")
            (out / f"outputs/status-{name}.{form}").write_text(status)
        shutil.copy(address, out / "address-done")
    finally:
        server.terminate()
    (out / f"outputs/serve-{name}.json").write_text(server.communicate()[0])
    (out / f"outputs/serve-{name}.tsv").write_text(release.run(f"{serve} --exit-when-done --format tsv"))


def freeze_outputs(program: Path, scratch: Path, out: Path) -> None:
    (out / "outputs").mkdir()
    freeze_commands(Release(program, scratch / "commands"), out)
    for name, job, store in [("scatter", "--metric stm", ""), ("sweep", "--metric mtm", "--store store")]:
        freeze_server(Release(program, scratch / name), out, name, job, store)


PARTS: dict[str, Callable[[Path, Path, Path], None]] = {
    "outputs": freeze_outputs,
    "scatter": freeze_scatter,
    "stores": freeze_stores,
    "dense": freeze_dense,
    "sift": freeze_sift,
    "paired": freeze_paired,
    "packed": freeze_packed,
    "unsaved": freeze_unsaved,
    "held": freeze_held,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the release's own binary")
    parser.add_argument("out", type=Path, help="a new folder, named for the release's commit")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="what to freeze (default: all)")
    options = parser.parse_args()
    program, out = options.program.resolve(), options.out.resolve()
    out.mkdir(parents=True)
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](program, Path(scratch), out)


if __name__ == "__main__":
    main()
