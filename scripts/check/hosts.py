#!/usr/bin/env python3
"""Runs a sweep whose levels the workers hold on three hosts that share no disk, with its server on a fourth.

Each host is a network namespace with its own name, a folder that no other can see, and a rate-limited link. They lie
inside a namespace of this script's own, so nothing leaves them and they end with it. A failure keeps its logs.

  run       one count to the end, which no host could hold alone; prints its times and traffic, and the planner's time
  faults    seeded schedules of faults, each of which must end in the exact table
  loopback  a worker that only the server's host can reach must be told so
  recipe    the README's commands, through a stop of all machines and a late return of one

Needs root, iproute2 and util-linux. The program is $FIFTEEN, or else a release build of this checkout.
"""

import argparse
import errno
import hmac
import json
import os
import random
import re
import resource
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any

HEAD = "head"
HOLDERS = ("a", "b", "c")
ADDRESSES = {name: f"10.15.0.{number}" for number, name in enumerate((HEAD, *HOLDERS), 1)}
PORT = 1515
INSIDE = "HOSTS_CHECK_INSIDE"
STEP_SECONDS = 0.05
UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}

# A long fault outlasts the server's patience, so that the holder's files are given up.
LEASE_SECONDS, HOLDER_SECONDS, LONG_SECONDS = 4, 8, 12
SERVER_FAULTS = ("kill", "stop", "freeze", "isolate", "fill")
HOLDER_FAULTS = (*SERVER_FAULTS, "wipe", "drain", "cut", "flip", "truncate", "delete")

Status = dict[str, Any]


class Failure(Exception):
    pass


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def sh(command: str, *paths: Path) -> str:
    return subprocess.run([*command.split(), *paths], check=True, stdout=subprocess.PIPE, text=True).stdout


def size(text: str) -> int:
    return int(float(text[:-3]) * UNITS[text[-3:]]) if text[-3:] in UNITS else int(text)


def mib(count: float) -> str:
    return f"{count / UNITS['MiB']:,.1f} MiB"


@dataclass
class Host:
    """A process of the program, and the machine that it runs on: the part of its name before any dash."""

    name: str
    folder: Path
    command: list[str] = field(default_factory=list)
    process: subprocess.Popen[bytes] | None = None
    log_start: int = 0

    @property
    def machine(self) -> str:
        return self.name.partition("-")[0]

    @property
    def disk(self) -> Path:
        return self.folder / "disks" / self.machine

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    @property
    def output(self) -> Path:
        return self.folder / f"{self.name}.out"

    def start(self) -> None:
        # Its own disk is mounted over the folder of them all, and is also its home.
        enter = 'hostname "$0" && mount --bind hosts /etc/hosts && mount --bind "disks/$0" disks && cd disks'
        enter += ' && HOME=$PWD exec "$@"'
        command = ["ip", "netns", "exec", self.machine, "unshare", "--uts", "sh", "-c", enter, self.machine]
        command += self.command
        with self.log.open("ab") as log, self.output.open("wb") as output:
            self.log_start = log.tell()
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=log)

    def exit_code(self) -> int | None:
        return self.process.poll() if self.process else None

    def said(self) -> str:
        """The log of its latest process."""
        return self.log.read_bytes()[self.log_start :].decode(errors="replace")

    def ending(self) -> str:
        return f"{self.name} exited with {self.exit_code()}: {' | '.join(self.said().splitlines()[-2:])}"

    def send(self, number: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(number)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def levels(self) -> list[Path]:
        return sorted(self.disk.rglob("*.level"))


class Cluster:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.began = options, folder, time.monotonic()
        self.token = secrets.token_hex(24)
        (folder / "token").touch(0o600)
        (folder / "token").write_text(self.token)
        names = {**ADDRESSES, "localhost": "127.0.0.1"}
        (folder / "hosts").write_text("".join(f"{address} {name}\n" for name, address in names.items()))
        self.job = ["--board", options.board, "--metric", options.metric]
        self.hosts = {name: Host(name, folder) for name in ADDRESSES}
        self.server = self.hosts[HEAD]
        self.server.command = [options.fifteen, "serve", *self.job, "--engine", "sweep", "--state", "ledger.db"]
        self.server.command += ["--listen", f"0.0.0.0:{PORT}", "--token-file", str(folder / "token")]
        self.server.command += ["--format", "tsv", "--antipodes", "antipodes.txt", "--compress", options.compress]
        self.holders = [self.hosts[name] for name in HOLDERS]
        for host, limit in zip(self.holders, options.limits):
            host.command = self.worker(ADDRESSES[HEAD], "--scratch", "scratch", "--scratch-limit", str(limit))
        self.last: Status = {}
        self.moved = self.began

    def worker(self, server: str, *more: str) -> list[str]:
        reach = ["--server", f"http://{server}:{PORT}", "--token-file", str(self.folder / "token")]
        machine = ["--threads", str(self.options.threads), "--memory", self.options.memory, "--cache", "cache"]
        return [self.options.fifteen, "work", *reach, *machine, *more]

    def note(self, text: str) -> None:
        with (self.folder / "events.log").open("a") as log:
            print(time.strftime("%T", time.gmtime()), f"{time.monotonic() - self.began:6.1f}", text, file=log)

    def look(self) -> Status:
        """Returns the latest status that the server gave, and fails if the job has stood still for too long."""
        time.sleep(STEP_SECONDS if time.monotonic() - self.began < 60 else 10 * STEP_SECONDS)
        key = hmac.new(self.token.encode(), b"fifteen status", "sha256").hexdigest()[:32]
        url, headers = f"http://{ADDRESSES[HEAD]}:{PORT}/status.json", {"Authorization": f"Bearer {key}"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with (
            suppress(OSError, HTTPException),
            direct.open(urllib.request.Request(url, None, headers), None, 1) as reply,
        ):
            status = json.load(reply)
            if any(status[key] != self.last.get(key) for key in ("round", "units_solved", "complete")):
                self.moved = time.monotonic()
            if any(status[key] != self.last.get(key) for key in ("round", "waiting")):
                self.note(f"  round {status['round']}: {status['waiting'] or 'running'}")
            self.last = status
        expect(
            time.monotonic() - self.moved < self.options.patience,
            f"a hang in round {self.last.get('round')}, where the status says: {self.last.get('waiting')}",
        )
        return self.last

    def wait(self, is_over: Callable[[], object], running: list[Host]) -> None:
        while not is_over():
            for host in running:
                expect(host.exit_code() in (None, 0), host.ending())
            self.look()

    def finish(self, workers: list[Host]) -> None:
        """Waits for the end, and checks the table, the antipodes and the scratch folders."""
        self.wait(lambda: self.last.get("complete"), [self.server, *workers])
        self.wait(lambda: all(host.exit_code() == 0 for host in workers), [self.server, *workers])
        self.look()
        self.server.send(signal.SIGTERM)
        self.wait(lambda: self.server.exit_code() == 0, [self.server])
        verify = [self.options.fifteen, "verify", str(self.server.output), *self.job]
        verdict = subprocess.run(verify, capture_output=True, text=True)
        expect(verdict.returncode == 0, f"the table is wrong: {verdict.stdout}{verdict.stderr}")
        counts = [row["positions"] for row in self.last["counts"]]
        expect(counts == self.last["published"], "the status does not have the whole published table")
        lines = (self.server.disk / "antipodes.txt").read_text().splitlines()
        antipodes = {line for line in lines if not line.startswith("#")}
        expect(len(antipodes) == counts[-1], f"{len(antipodes)} antipodes were written, of {counts[-1]}")
        for host in self.hosts.values():
            expect(not host.levels(), f"{len(host.levels())} files are left in the scratch folder of {host.name}")


@contextmanager
def cluster(options: argparse.Namespace, label: str, small_disks: bool = False) -> Iterator[Cluster]:
    """Makes the hosts and removes them. Small disks are in memory, and can be filled."""
    folder = Path(tempfile.mkdtemp(prefix=f"fifteen-hosts-{label}-", dir=options.folder)).resolve()
    made = Cluster(options, folder)
    for name, address in ADDRESSES.items():
        made.hosts[name].disk.mkdir(parents=True)
        if small_disks:
            sh(f"mount -t tmpfs -o size={2 * max(options.limits)} tmpfs", made.hosts[name].disk)
        sh(f"ip netns add {name}")
        sh(f"ip link add to-{name} master switch up type veth peer eth0 netns {name}")
        sh(f"ip -n {name} address add {address}/24 dev eth0")
        sh(f"ip -n {name} link set eth0 up")
        sh(f"ip -n {name} link set lo up")
        for end in (f"qdisc add dev to-{name}", f"-n {name} qdisc add dev eth0"):
            sh(f"tc {end} root tbf rate {options.rate} burst 256kb latency 50ms")
    try:
        yield made
    except Failure as failure:
        (folder / "status.json").write_text(json.dumps(made.last, indent=1))
        (folder / "files.txt").write_text(sh("ls -lR", folder / "disks"))
        raise Failure(f"{failure}\n  logs: {folder}") from None
    finally:
        for host in made.hosts.values():
            host.kill()
        for name in ADDRESSES:
            sh(f"ip link delete to-{name}")
            sh(f"ip netns delete {name}")
            if small_disks:
                sh("umount", made.hosts[name].disk)
        shutil.rmtree(folder / "disks")
    shutil.rmtree(folder)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def planned_seconds(made: Cluster) -> float:
    options = made.options
    node = f"--threads {options.threads} --memory {options.memory} --scratch-limit {max(options.limits)}"
    plan = f"count --estimate --nodes {len(HOLDERS)} {node} --network {options.rate} --format json".split()
    disk = ["--disk-speed", options.disk_speed] if options.disk_speed else []
    return float(json.loads(subprocess.check_output([options.fifteen, *plan, *disk, *made.job]))["seconds"])


def run(options: argparse.Namespace) -> None:
    with cluster(options, "run") as made:
        planned = planned_seconds(made)
        began, cpu_before = time.monotonic(), cpu_seconds()
        for host in made.hosts.values():
            host.start()
        fullest = dict.fromkeys(HOLDERS, 0)

        def is_complete() -> bool:
            for worker in made.last.get("workers", []):
                fullest[worker["host"]] = max(fullest[worker["host"]], worker["held_bytes"] or 0)
            return bool(made.last.get("complete"))

        made.wait(is_complete, list(made.hosts.values()))
        wall = time.monotonic() - began
        made.finish(made.holders)
        sweep = made.last["sweep"]
        links = json.loads(sh("ip -json -statistics link show master switch"))
        received = sum(link["stats64"]["tx"]["bytes"] for link in links if link["ifname"] != f"to-{HEAD}")
        fetched, produced, peak = sweep["network_bytes"], sweep["produced_bytes"], sweep["peak_bytes"]
        print(f"{options.board} {options.metric} at {options.rate} agrees with the published table")
        print(f"  time     {wall:.1f} s, and {cpu_seconds() - cpu_before:.1f} s of CPU")
        print(f"  planner  {planned:.1f} s: {planned / wall:.2f} of that")
        print(f"  network  {mib(fetched)} fetched of {mib(produced)} produced: {fetched / produced:.3f}")
        print(f"  links    {mib(received)} received by the workers")
        print(f"  held     {mib(peak)} at the peak; the most seen on each: {', '.join(map(mib, fullest.values()))}")
        expect(peak > max(options.limits), "one host could have held the job: lower --limits")
        expect(0 < fetched <= received, "the bytes fetched are not those that the links carried")
        for (name, held), limit in zip(fullest.items(), options.limits):
            expect(0 < held <= limit, f"{name} held {mib(held)}, with a limit of {mib(limit)}")
        expect("goes back" not in made.server.said(), "the job went back, with no fault")


@dataclass(frozen=True)
class Fault:
    progress: float
    host: str
    kind: str
    seconds: float
    seed: int

    def may_lose_files(self, in_memory: str | None) -> bool:
        if self.kind in ("kill", "stop", "freeze") and self.host != HEAD:
            return self.seconds > HOLDER_SECONDS or (self.host == in_memory and self.kind == "kill")
        if self.kind == "drain":
            return self.host == in_memory
        # After a partition, TCP may stay silent for as long again.
        return self.kind not in ("kill", "stop", "freeze", "fill")

    def __str__(self) -> str:
        return f"{self.kind} {self.host} {self.seconds:.1f}s"


def schedule(chance: random.Random, count: int, kinds: list[str]) -> list[Fault]:
    faults = []
    for progress in sorted(chance.uniform(0.05, 0.9) for _ in range(count)):
        kind = chance.choice(kinds)
        host = HEAD if kind in SERVER_FAULTS and chance.random() < 0.5 else chance.choice(HOLDERS)
        seconds = LONG_SECONDS if kind == "drain" or chance.random() < 0.25 else chance.uniform(0.2, 3)
        faults.append(Fault(progress, host, kind, seconds, chance.getrandbits(32)))
    return faults


def fill(disk: Path) -> None:
    try:
        with (disk / "ballast").open("ab", buffering=0) as ballast:
            while True:
                ballast.write(bytes(1 << 20))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise


def damage(path: Path, kind: str, chance: random.Random) -> None:
    # The worker may have freed it meanwhile.
    with suppress(FileNotFoundError), path.open("r+b") as file:
        place = chance.randrange(max(1, os.fstat(file.fileno()).st_size))
        if kind == "delete":
            path.unlink()
        elif kind == "truncate":
            file.truncate(place)
        else:
            byte = int.from_bytes(os.pread(file.fileno(), 1, place), "big")
            os.pwrite(file.fileno(), bytes([byte ^ (1 << chance.randrange(8))]), place)


def inflict(made: Cluster, fault: Fault) -> Iterator[None]:
    """Yields for as long as a fault lasts, and then mends its cause as an operator would."""
    host, chance, end = made.hosts[fault.host], random.Random(fault.seed), time.monotonic() + fault.seconds

    def until(moment: float, is_over: Callable[[], object] = lambda: False) -> Iterator[None]:
        while time.monotonic() < moment and not is_over():
            yield

    def stop() -> Iterator[None]:
        host.send(signal.SIGTERM)
        yield from until(time.monotonic() + made.options.patience, lambda: host.exit_code() is not None)
        # The exit code is 0 after a drain or a finished job. A process that has only just begun has no handler yet.
        expect(host.exit_code() in (0, 1, -signal.SIGTERM), f"on SIGTERM, {host.ending()}")

    match fault.kind:
        case "kill" | "wipe":
            host.kill()
            if fault.kind == "wipe":
                shutil.rmtree(host.disk / "scratch", ignore_errors=True)
            yield from until(end)
            host.start()
        case "stop":
            yield from stop()
            yield from until(end)
            host.start()
        case "drain":
            # As Slurm does it: a warning, and SIGTERM at the time limit.
            yield from until(end, lambda: "joined as" in host.said())
            host.send(signal.SIGUSR1)
            yield from until(end, lambda: host.exit_code() is not None)
            yield from stop()
            expect("handed over" not in host.said() or not host.levels(), f"{host.name} drained, and kept files")
            host.start()
        case "freeze":
            host.send(signal.SIGSTOP)
            yield from until(end)
            host.send(signal.SIGCONT)
        case "isolate" | "cut":
            others = [name for name in ADDRESSES if name != host.name]
            others = others if fault.kind == "isolate" else [chance.choice(others)]
            made.note(f"{host.name} cannot reach {', '.join(others)}")
            # Packets go to a card that nobody has, so they are lost without an error.
            for other in others:
                sh(f"ip -n {host.name} neighbour replace {ADDRESSES[other]} dev eth0 lladdr 02:00:00:00:00:01")
            yield from until(end)
            for other in others:
                sh(f"ip -n {host.name} neighbour delete {ADDRESSES[other]} dev eth0")
        case "fill":
            fill(host.disk)
            for _ in until(end):
                fill(host.disk)
                yield
            (host.disk / "ballast").unlink(missing_ok=True)
            # A worker that is only starting may refuse a full disk. With that message, its user starts it again.
            if host.exit_code() == 2 and "as a scratch folder (No space left" in host.said():
                made.note(host.ending())
                host.start()
        case _:
            yield from until(end, host.levels)
            files = host.levels()
            for path in chance.sample(files, min(len(files), chance.choice((1, 3, 100)))):
                made.note(f"{fault.kind} {path.name}")
                damage(path, fault.kind, chance)


def setbacks(log: str) -> set[str]:
    """The server repeats its warnings, so these are without their times."""
    return {line.partition(" ")[2] for line in log.splitlines() if "goes back" in line}


def survive(options: argparse.Namespace, seed: int) -> str:
    chance = random.Random(seed)
    due = schedule(chance, options.faults, options.kinds)
    with cluster(options, f"seed-{seed}", small_disks=True) as made:
        made.server.command += ["--lease-timeout", f"{LEASE_SECONDS}s", "--holder-timeout", f"{HOLDER_SECONDS}s"]
        in_memory = "c" if chance.random() < 0.25 else None
        if in_memory:
            made.note(f"{in_memory} holds its levels in memory")
            made.hosts[in_memory].command = made.worker(ADDRESSES[HEAD])
        for host in made.hosts.values():
            host.start()
        active: dict[str, Iterator[None]] = {}
        done: list[Fault] = []
        # Each fault may cost the job one fresh start, and so may its aftermath. Any more is a loop.
        most_setbacks = 3 * options.faults
        while not (status := made.look()).get("complete") or active:
            for fault in [fault for fault in due if fault.progress <= (status.get("job_progress") or 0)]:
                if fault.host not in active and not status["complete"]:
                    made.note(str(fault))
                    active[fault.host] = inflict(made, fault)
                    due.remove(fault)
                    done.append(fault)
            for name, steps in list(active.items()):
                made.moved = time.monotonic()
                if next(steps, "over") == "over":
                    made.note(f"the fault on {name} is over")
                    del active[name]
            for host in made.hosts.values():
                if host.name not in active and host.exit_code() not in (None, 0):
                    # A partition or damage may have a worker turned away. With that message, its user starts it again.
                    causes = {"--peer-advertise": ("isolate", "cut"), "spoiling files": ("flip", "truncate", "delete")}
                    kinds = [kind for phrase, its in causes.items() if phrase in host.said() for kind in its]
                    expect(host.exit_code() == 3 and any(fault.kind in kinds for fault in done), host.ending())
                    made.note(host.ending())
                    host.start()
            expect(len(setbacks(made.server.log.read_text())) <= most_setbacks, "the job goes back in a loop")
        expect(done, "the job ended before the first fault: lower --rate")
        made.finish(made.holders)
        times, seconds = len(setbacks(made.server.log.read_text())), time.monotonic() - made.began
        expect(not times or any(fault.may_lose_files(in_memory) for fault in done), "the job went back needlessly")
        return f"exact in {seconds:.0f} s, went back {times} times, after {', '.join(map(str, done))}"


def faults(options: argparse.Namespace) -> None:
    failed = []
    for seed in range(options.seed, options.seed + options.count):
        try:
            print(f"seed {seed}: {survive(options, seed)}", flush=True)
        except Failure as failure:
            print(f"seed {seed} FAILED: {failure}", flush=True)
            failed.append(seed)
    expect(not failed, f"seeds {failed}")


def loopback(options: argparse.Namespace) -> None:
    for order in ("before", "after"):
        with cluster(options, "loopback") as made:
            # Too little room to finish, so that the job is still there for whoever comes second.
            cramped = ["--scratch", "scratch", "--scratch-limit", str(min(options.limits) // 8)]
            local = made.hosts["local"] = Host(f"{HEAD}-worker", made.folder, made.worker("127.0.0.1", *cramped))
            remote = made.holders[0]
            remote.command = made.worker(ADDRESSES[HEAD], *cramped)
            first, second = (local, remote) if order == "before" else (remote, local)
            made.server.start()
            first.start()
            made.wait(first.levels, [made.server, first])
            second.start()
            made.wait(lambda: local.exit_code() is not None, [made.server, remote])
            expect(local.exit_code() == 3 and "--peer-advertise" in local.said(), local.ending())
            print(f"joining {order} a remote worker, {local.ending()}")

            local.command += ["--peer-listen", "0.0.0.0", "--peer-advertise", ADDRESSES[HEAD]]
            local.start()
            made.wait(lambda: "joined as" in local.said(), [made.server, remote, local])
            for host in made.holders[1:]:
                host.start()
            made.finish([local, *made.holders])
            print("  with that flag it stays, and the table is exact")


def recipe(options: argparse.Namespace) -> None:
    readme = (Path(__file__).resolve().parents[2] / "README.md").read_text()
    block = next(block for block in re.findall(r"```sh\n(.*?)```", readme, re.S) if "fifteen serve" in block)
    serve, work, antipodes = ([options.fifteen, *shlex.split(line, comments=True)[1:]] for line in block.splitlines())
    with cluster(options, "recipe") as made:
        # Only the board is added, and variables share this one machine's cores and memory out among the hosts.
        share = ["env", f"FIFTEEN_THREADS={options.threads}", f"FIFTEEN_MEMORY={options.memory}"]
        made.server.command = [*serve, *made.job]
        made.server.start()
        made.wait(lambda: "listening on" in made.server.said(), [made.server])
        made.token = (made.server.disk / "token").read_text().strip()
        for host in made.holders:
            shutil.copy(made.server.disk / "token", host.disk)
            host.command = [*share, *work]
            host.start()
        everyone = list(made.hosts.values())
        made.wait(lambda: made.last.get("job_progress", 0) > 0.4, everyone)
        reached = made.last["round"]
        for host, number in zip(everyone, (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL)):
            host.send(number)
        made.wait(lambda: all(host.exit_code() is not None for host in everyone), [])
        expect(all(host.exit_code() for host in everyone), "a stop looks like success")

        *prompt, late = everyone
        made.server.command = [options.fifteen, "serve", "--state", serve[serve.index("--state") + 1]]
        for host in prompt:
            host.start()
        made.wait(lambda: f'on "{late.name}"' in (made.last["waiting"] or ""), prompt)
        returns = time.monotonic() + options.late
        while time.monotonic() < returns:
            made.moved = time.monotonic()
            made.look()
        print(f"stopped in round {reached}; {options.late:.0f} s later: {made.last['waiting']}. {made.last['remedy']}")
        expect(made.last["round"] >= reached and made.last["seconds_to_give_up"] is None, "the job does not wait")
        late.start()
        made.wait(lambda: made.last["complete"], everyone)
        subprocess.run(antipodes, cwd=made.server.disk, check=True, stdout=subprocess.DEVNULL)
        written = (made.server.disk / antipodes[-1]).rename(made.server.disk / "antipodes.txt").read_text()
        made.finish(made.holders)
        expect("goes back" not in made.server.log.read_text(), "the job went back")
        print(
            f"{options.board} {options.metric} agrees with the published table, with {len(written.splitlines())} antipodes"
        )


def parse() -> argparse.Namespace:
    checks = {"run": run, "faults": faults, "loopback": loopback, "recipe": recipe}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)

    def option(name: str, default: object, text: str, **more: Any) -> None:
        parser.add_argument(name, default=default, help=f"{text} (default: %(default)s)", **more)

    parser.add_argument("check", nargs="?", choices=checks, help="(default: all)")
    option("--board", "4x3", "a board with a published table")
    option("--metric", "mtm", "its metric")
    option("--rate", "200mbit", "each link's rate in each direction, as tc takes it")
    option("--limits", "16MiB", "each worker's --scratch-limit: one size, or three split by commas")
    option("--disk-speed", None, "each host's part of the speed of the disk, for the planner")
    option("--compress", "none", "the server's --compress; the planner's time is for none")
    option("--memory", "512MiB", "each worker's --memory")
    option("--threads", 1, "each worker's --threads", type=int)
    option("--folder", tempfile.gettempdir(), "where the hosts' disks and the logs lie")
    option("--patience", 90, "the seconds without a result that make a hang", type=float)
    option("--late", 15, "the seconds for which the recipe's last machine stays away", type=float)
    option("--seed", 1, "the first schedule's seed; it fixes the faults, though not how they race", type=int)
    option("--count", 5, "how many schedules", type=int)
    option("--faults", 4, "how many faults in each", type=int)
    option("--kinds", HOLDER_FAULTS, "the faults to draw from", nargs="+", choices=HOLDER_FAULTS, metavar="KIND")
    options = parser.parse_args()
    try:
        limits = [size(text) for text in options.limits.split(",")]
    except ValueError:
        limits = []
    if len(limits) not in (1, len(HOLDERS)):
        parser.error("--limits takes one size or three, such as 36MiB or 2GiB,2GiB,4GiB")
    options.limits = limits * (len(HOLDERS) // len(limits))
    options.checks = [checks[options.check]] if options.check else list(checks.values())
    return options


def main() -> None:
    options = parse()
    if INSIDE not in os.environ:
        settings = {name: value for name, value in os.environ.items() if not name.startswith("FIFTEEN")}
        found = subprocess.run(Path(__file__).resolve().with_name("program.sh"), stdout=subprocess.PIPE, text=True)
        program = found.stdout.strip() or sys.exit(1)
        command = ["unshare", "--net", "--mount", sys.executable, *sys.argv]
        os.execvpe(command[0], command, {**settings, INSIDE: program})
    options.fifteen = os.environ[INSIDE]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))
    # The hosts' names are this script's own, so that several checks can run at once.
    Path("/run/netns").mkdir(exist_ok=True)
    sh("mount -t tmpfs tmpfs /run/netns")
    sh("ip link add switch address 02:00:00:00:00:fe up type bridge")
    sh("ip address add 10.15.0.254/24 dev switch")
    try:
        for check in options.checks:
            check(options)
    except Failure as failure:
        sys.exit(f"failed: {failure}")
    print("ok")


if __name__ == "__main__":
    main()
