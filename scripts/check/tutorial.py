#!/usr/bin/env python3
"""Types the commands of docs/tutorial.md, and checks that they print what the page shows.

Its two machines are network namespaces inside one of this script's own, each with its own home folder.
Needs root, iproute2 and util-linux. The program is $FIFTEEN, or else a release build of this checkout.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ADDRESSES = {"head": "10.15.0.1", "laptop": "10.15.0.2"}
INSIDE = "TUTORIAL_CHECK_INSIDE"
PATIENCE_SECONDS = 300


@dataclass
class Step:
    machine: str
    command: str
    shown: list[str]

    def is_shown_in(self, output: str) -> bool:
        """The lines must come in order. Log lines may stand between them, and `...` is anything."""
        lines = (".*".join(map(re.escape, line.split("..."))) for line in self.shown if line not in ("", "...", "^C"))
        printed = iter(output.splitlines())
        return all(any(re.fullmatch(line, text) for text in printed) for line in lines)


def steps(page: str) -> list[Step]:
    found: list[Step] = []
    for block in re.findall(r"```console\n(.*?)```", page, re.S):
        for line in block.splitlines():
            if typed := re.fullmatch(r"(\w*)\$ (.*)", line):
                found.append(Step(typed[1] or "head", typed[2], []))
            else:
                found[-1].shown.append(line)
    return found


def make_machines(folder: Path) -> None:
    (folder / "hosts").write_text("".join(f"{address} {name}\n" for name, address in ADDRESSES.items()))
    Path("/run/netns").mkdir(exist_ok=True)
    commands = ["mount -t tmpfs tmpfs /run/netns", f"mount --bind {folder}/hosts /etc/hosts"]
    commands += [f"ip netns add {name}" for name in ADDRESSES]
    commands.append("ip link add eth0 netns head type veth peer eth0 netns laptop")
    for name, address in ADDRESSES.items():
        (folder / name).mkdir()
        commands += [f"ip -n {name} {it}" for it in (f"address add {address}/24 dev eth0", "link set eth0 up")]
        commands.append(f"ip -n {name} link set lo up")
    for command in commands:
        subprocess.run(command.split(), check=True)


def start(step: Step, folder: Path, output: Path) -> subprocess.Popen[bytes]:
    home = folder / step.machine
    if step.machine != "head":
        shutil.copy(folder / "head" / "token", home)
    typed = f"hostname {step.machine} && exec {step.command.removesuffix('&')}"
    command = ["ip", "netns", "exec", step.machine, "unshare", "--uts", "bash", "-c", typed]
    settings = {"HOME": str(home), "PATH": f"{folder}:{os.environ['PATH']}"}
    with output.open("wb") as file:
        return subprocess.Popen(command, cwd=home, env=settings, stdout=file, stderr=file)


def follow(step: Step, process: subprocess.Popen[bytes], output: Path) -> None:
    """Waits until a user would type the next command."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    interrupts = "^C" in step.shown
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.1)
        if step.command.endswith("&") and step.is_shown_in(output.read_text()):
            return
        if interrupts and " engine, " in output.read_text():
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            interrupts = False
    should_fail = "^C" in step.shown or any("differs from" in line for line in step.shown)
    if process.returncode != int(should_fail) or not step.is_shown_in(output.read_text()):
        sys.exit(f"failed: `{step.command}` ended with {process.returncode}, and printed:\n{output.read_text()}")


def main() -> None:
    here = Path(__file__).resolve()
    if INSIDE not in os.environ:
        program = subprocess.run(here.with_name("program.sh"), stdout=subprocess.PIPE, text=True).stdout.strip()
        command = ["unshare", "--net", "--mount", sys.executable, *sys.argv]
        os.execvpe(command[0], command, {**os.environ, INSIDE: program or sys.exit(1)})
    processes: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryDirectory(prefix="fifteen-tutorial-") as name:
        folder = Path(name)
        (folder / "fifteen").symlink_to(os.environ[INSIDE])
        make_machines(folder)
        try:
            for number, step in enumerate(steps((here.parents[2] / "docs/tutorial.md").read_text())):
                print(f"{step.machine}$ {step.command}", flush=True)
                output = folder / f"{number}.log"
                processes.append(start(step, folder, output))
                follow(step, processes[-1], output)
        finally:
            for process in processes:
                process.kill()
                process.wait()
    print(f"ok: {len(processes)} commands" if processes else sys.exit("failed: the page has no commands"))


if __name__ == "__main__":
    main()
