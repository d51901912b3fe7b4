#!/usr/bin/env python3
"""Freezes what a release stores and prints. Run it once for each release; never remake an earlier release's folder.

Needs grpcurl (conda-forge has it), and `unshare` to give the program a host name that is not this machine's.
"""

import argparse
import shutil
import sqlite3
import subprocess
import tempfile
import time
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

    def stop_midway(self, arguments: str, ledger: str, round_: int, units: int = 1) -> None:
        """Stops a count in this round or a later one, with at least `units` of that done. It is a race, so it retries."""
        path = self.folder / ledger
        for _ in range(50):
            path.unlink(missing_ok=True)
            shutil.rmtree(self.folder / "store", ignore_errors=True)
            process = self.start(arguments)
            while process.poll() is None and progress(path) < (round_, units):
                time.sleep(0.0005)
            process.terminate()
            process.communicate()
            if process.returncode == 1 and progress(path)[1] >= units:
                return
        raise SystemExit(f"{arguments} never stopped in mid-round")

    def pack(self, job: str, archive: Path, engine: str = "bfs") -> None:
        """Packs the folder, with the job and another engine's table for it."""
        (self.folder / "job").write_text(job + "\n")
        (self.folder / "table.tsv").write_text(self.run(f"count {job} --engine {engine} --format tsv"))
        anonymous = ["--owner=0", "--group=0", "--numeric-owner", "--mtime=@0", "--sort=name", "--exclude=./cache"]
        subprocess.run(["tar", "-czf", archive, *anonymous, "-C", self.folder, "."], check=True)


def progress(ledger: Path) -> tuple[int, int]:
    """The open round, and its results so far."""
    try:
        with closing(sqlite3.connect(f"file:{ledger}?mode=ro", uri=True, timeout=0)) as connection:
            return connection.execute(PROGRESS).fetchone() or (0, 0)
    except sqlite3.OperationalError:
        return 0, 0


def freeze_counts(program: Path, scratch: Path, out: Path) -> None:
    release = Release(program, scratch / "scatter")
    release.stop_midway(f"count {SCATTER} --state ledger.db", "ledger.db", 0, units=300)
    release.run(f"count {SCATTER} --shard 0/3 --state shard-0.db")
    release.stop_midway(f"count {SCATTER} --shard 1/3 --state shard-1.db", "shard-1.db", 0, units=300)
    release.pack(SCATTER, out / "scatter.tar.gz")

    for name, (job, round_) in SWEEPS.items():
        release = Release(program, scratch / name)
        release.stop_midway(f"count {job} --store store", "store/ledger.sqlite", round_)
        release.pack(job, out / f"sweep-{name}.tar.gz")

    for name, job in DENSE.items():
        release = Release(program, scratch / f"dense-{name}")
        release.run(f"count {job} --store ../{name}-store --keep none")
        with closing(sqlite3.connect(scratch / f"{name}-store/ledger.sqlite")) as ledger:
            rows = ledger.execute("SELECT round, unit, digest FROM counted ORDER BY round, unit").fetchall()
        (release.folder / "digests").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
        release.pack(job, out / f"dense-{name}.tar.gz", engine="scatter")


def freeze_outputs(release: Release, out: Path) -> None:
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
        host = address.read_text().split()[0].removeprefix("http://")
        reflect = ["grpcurl", "-plaintext", "-protoset-out", str(out / "descriptors.bin"), host]
        subprocess.run([*reflect, "describe", "fifteen.v1.Coordinator"], check=True, stdout=subprocess.DEVNULL)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the release's own binary")
    parser.add_argument("out", type=Path, help="a new folder, named for the release's commit")
    options = parser.parse_args()
    program, out = options.program.resolve(), options.out.resolve()
    (out / "outputs").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        freeze_outputs(Release(program, scratch / "outputs"), out)
        for name, job, store in [("scatter", "--metric stm", ""), ("sweep", "--metric mtm", "--store store")]:
            freeze_server(Release(program, scratch / f"served-{name}"), out, name, job, store)
        freeze_counts(program, scratch, out)


if __name__ == "__main__":
    main()
