"""What the benchmarks share: the two builds, and running one for its time and memory. Linux only."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
Process = subprocess.Popen[bytes]


@dataclass(frozen=True)
class Usage:
    cpu: float
    peak_bytes: int
    written_bytes: int


def finish(process: Process, expected: int = 0) -> Usage:
    """Waits for a process, and stops the benchmark unless it exits with the expected code."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected:
        sys.exit(f"{process.args!r} exited with {process.returncode}")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, usage.ru_oublock * 512)


class Scratch(ExitStack):
    """A folder, and the processes of one program that run in it. Leaving it removes them all."""

    def __init__(self, program: Sequence[str], parent: Path) -> None:
        super().__init__()
        parent.mkdir(parents=True, exist_ok=True)
        self.program = program
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=parent.resolve())))

    def start(self, arguments: str, output: str = os.devnull) -> Process:
        settings = {name: value for name, value in os.environ.items() if not name.startswith("FIFTEEN_")}
        settings |= {"FIFTEEN_CACHE": "cache", "FIFTEEN_QUIET": "true"}
        with (self.folder / output).open("wb") as file:
            process = subprocess.Popen([*self.program, *arguments.split()], cwd=self.folder, env=settings, stdout=file)
        self.callback(process.kill)
        return process

    def serve(self, arguments: str, ledger: str = "ledger") -> tuple[Process, str]:
        """A server that prints to the file `served`, and its URL."""
        address = self.folder / f"{ledger}.address"
        address.unlink(missing_ok=True)
        places = f"--state {ledger}.db --listen 127.0.0.1:0 --address-file {address.name}"
        server = self.start(f"serve {places} {arguments}", "served")
        while not address.exists():
            if server.poll() is not None:
                sys.exit("the server did not start")
            time.sleep(0.05)
        return server, address.read_text().split()[0]

    def rows(self, output: str) -> list[list[str]]:
        """The rows of a table, without its comments and header."""
        lines = (self.folder / output).read_text().splitlines()
        return [line.split("\t") if "\t" in line else line.split() for line in lines if line.lstrip()[:1].isdigit()]


def parser(description: str | None, epilog: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(
        description=description, epilog=epilog, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    arguments.add_argument("--old", help="a commit, or a ready binary (default: the last release)")
    arguments.add_argument("--new", help="a commit, or a ready binary (default: this checkout, built now)")
    arguments.add_argument("--scratch", type=Path, default=ROOT / "target/bench", help="a folder on a real disk")
    return arguments


def build_checkout(*target: str) -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked", "--target-dir=target", *target], cwd=ROOT, check=True)
    return ROOT / "target/release"


def builds(options: argparse.Namespace, with_old: bool = True) -> dict[str, str]:
    """The paths of the old program and the new."""

    def program(given: str | None) -> str:
        if given and Path(given).is_file():
            return str(Path(given).resolve())
        return subprocess.check_output([str(ROOT / "scripts/bench/build.sh"), given or ""], text=True).strip()

    new = program(options.new) if options.new else str(build_checkout("--bin=fifteen") / "fifteen")
    programs = {"old": program(options.old), "new": new} if with_old else {"new": new}
    for side, path in programs.items():
        print(f"{side}: {subprocess.check_output([path, '--version'], text=True).strip()}", flush=True)
    return programs
