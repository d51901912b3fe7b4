#!/usr/bin/env python3
"""Opens the status page of a live count in Chromium, at desktop and phone widths, in light and dark.

Needs chromium and chromedriver on the PATH.
"""

import argparse
import base64
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

DESKTOP = (1200, 800)
PHONE = (390, 740)
PATIENCE_SECONDS = 300
MARKUP_NAME = "<img src=x onerror=document.title=1>"

Found = TypeVar("Found")


def wait_for(what: str, look: Callable[[], Found | None]) -> Found:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            raise SystemExit(f"timed out waiting for {what}")
        time.sleep(0.2)
    return found


def expect(what: str, holds: object) -> None:
    if not holds:
        raise SystemExit(f"failed: {what}")
    print(f"ok: {what}")


@contextmanager
def running(command: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def from_log(log: Path, pattern: str) -> str:
    return wait_for(f"{pattern} in {log}", lambda: re.search(pattern, log.read_text()))[1]


class Browser:
    """A WebDriver session with headless Chromium."""

    def __init__(self, driver: str, profile: Path) -> None:
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            f"--user-data-dir={profile}",
        ]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }
        self.url = f"{driver}/session"
        self.url += "/" + self.call("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def call(self, path: str, body: dict[str, Any], method: str = "POST") -> Any:
        request = urllib.request.Request(self.url + path, json.dumps(body).encode(), method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=PATIENCE_SECONDS) as reply:
            return json.load(reply)["value"]

    def close(self) -> None:
        self.call("", {}, "DELETE")

    def evaluate(self, expression: str) -> Any:
        return self.call("/execute/sync", {"script": f"return {expression}", "args": []})

    def text(self, selector: str = "body") -> str:
        return str(self.evaluate(f"document.querySelector('{selector}').innerText"))

    def count(self, selector: str) -> int:
        return int(self.evaluate(f"document.querySelectorAll('{selector}').length"))

    def wait_for_text(self, selector: str, phrase: str) -> None:
        wait_for(phrase, lambda: phrase in self.text(selector))

    def click(self, selector: str) -> None:
        [element] = self.call("/element", {"using": "css selector", "value": selector}).values()
        self.call(f"/element/{element}/click", {})

    def devtools(self, command: str, **parameters: object) -> Any:
        return self.call("/goog/cdp/execute", {"cmd": command, "params": parameters})

    def resize(self, width: int, height: int) -> None:
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=(width, height) == PHONE,
        )
        time.sleep(0.5)

    def photograph(self, size: tuple[int, int], picture: Path) -> None:
        self.resize(*size)
        height = self.evaluate("document.documentElement.scrollHeight")
        clip = {"x": 0, "y": 0, "width": size[0], "height": height, "scale": 1}
        shot = self.devtools("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        picture.write_bytes(base64.b64decode(shot["data"]))


def solved(browser: Browser) -> int:
    figure = re.match(r"([\d,]+) of 518,918,400 cosets solved", browser.text("#solved"))
    return int(figure[1].replace(",", "")) if figure else 0


def check_live_page(browser: Browser, depth: int) -> None:
    browser.resize(*DESKTOP)
    page = browser.text()
    for phrase in [
        "Fixed tiles 0, 1, 2, 5, 3, 9, 4, 13",
        "518,918,400 cosets of size 20,160",
        f"depth limit {depth}",
        "Snapshot of",
        "whole job",
        "time left",
        "cosets since launch",
        "partial",
    ]:
        expect(f'the page says "{phrase}"', phrase in page)
    expect("the table has a row for each depth", browser.count("#counts tbody tr") == depth + 1)
    expect("the chart marks the published counts", browser.count("#chart circle") == depth + 1)
    browser.resize(20, 20)
    expect("it survives a collapsed window", "cosets solved" in browser.text("#solved"))
    for width, height in [PHONE, DESKTOP]:
        browser.resize(width, height)
        needed = browser.evaluate("document.documentElement.scrollWidth")
        expect(f"the page fits {width} pixels", needed <= width)
    fetched = browser.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    expect("it loads nothing but status.json", all("/status.json?" in url for url in fetched))


def expect_nothing_cut(browser: Browser) -> None:
    cut = browser.evaluate("""[...document.querySelectorAll('td:not([hidden]), dd')].filter((cell) =>
        cell.getBoundingClientRect().right > cell.closest('section').getBoundingClientRect().right).length""")
    expect("no figure is cut at the screen's edge", cut == 0)


def check_missing_holder(browser: Browser, fifteen: str, folder: Path, pictures: Path | None) -> None:
    """Runs a sweep that stands still for room, and kills one of its two holders."""
    address = ["--address-file", str(folder / "address")]
    job = ["--board", "4x3", "--engine", "sweep", "--state", str(folder / "held.db"), "--holder-timeout", "10m"]
    with ExitStack() as stack:
        serve = [fifteen, "serve", *job, *address, "--listen", "127.0.0.1:0"]
        stack.enter_context(running(serve, folder / "held.log"))
        browser.call("/url", {"url": from_log(folder / "held.log", r"(http://\S+\?key=\w+)")})
        browser.wait_for_text("#remedy", "Start one with")
        print("ok: with no worker, the page asks for one")

        def holder(name: str) -> subprocess.Popen[bytes]:
            room = ["--scratch", str(folder / name), "--scratch-limit", "2MiB", "--threads", "1", "--memory", "1GiB"]
            command = [fifteen, "work", *address, *room, "--name", name, "--host", "localhost"]
            return stack.enter_context(running(command, folder / f"{name}.log"))

        late, _ = holder("late"), holder("prompt")
        wait_for("both to hold files", lambda: all(any((folder / name).glob("*.level")) for name in ("late", "prompt")))
        browser.wait_for_text("#reason", "waits for room")
        late.send_signal(signal.SIGKILL)
        browser.wait_for_text("#reason", str(folder / "late"))
        banner, deadline = browser.text("#waiting"), browser.text("#deadline")
        for phrase in ['"late" on "localhost"', "go back from depth", "same --scratch", "--give-up-worker", "9 min"]:
            expect(f'the banner says "{phrase}"', phrase in banner)
        wait_for("the deadline to count down", lambda: browser.text("#deadline") != deadline)
        number = browser.text("#workers tbody tr.alarm td")
        expect("the banner's worker has a row, with its number", f"worker {number} (" in banner)
        expect("a sweep counts blocks", "cosets" not in browser.text() and "job done" in browser.text("#solved"))
        for width in (320, PHONE[0]):
            browser.resize(width, PHONE[1])
            expect(f"it fits {width} pixels", browser.evaluate("document.documentElement.scrollWidth") <= width)
            expect_nothing_cut(browser)
        if pictures:
            browser.photograph(PHONE, pictures / "missing.png")


def check_pattern(browser: Browser, fifteen: str, folder: Path, pictures: Path | None) -> None:
    """Counts a pattern that has walls, on a board of more than 16 cells."""
    address = ["--address-file", str(folder / "pattern.address")]
    job = ["--board", "5x5", "--tiles", "11,16", "--locked", "1-6,21", "--state", str(folder / "pattern.db")]
    with ExitStack() as stack:
        stack.enter_context(
            running([fifteen, "serve", *job, *address, "--listen", "127.0.0.1:0"], folder / "pattern.log")
        )
        browser.call("/url", {"url": from_log(folder / "pattern.log", r"(http://\S+\?key=\w+)")})
        browser.wait_for_text("#title", "5x5 pattern")
        expect("the picture has every cell", browser.count("#goal > *") == 25)
        expect("it shows the tiles that matter", re.findall(r"\d+", browser.text("#goal")) == ["11", "16"])
        work = [fifteen, "work", *address, "--threads", "1", "--memory", "1GiB", "--cache", "none"]
        stack.enter_context(running(work, folder / "pattern-worker.log"))
        browser.wait_for_text("#figures", "complete")
        expect("the table has every position", "4,896" in browser.text("#counts"))
        if pictures:
            browser.photograph(DESKTOP, pictures / "pattern.png")


def check_waiting(browser: Browser) -> None:
    """Shows a sweep that waits, and reads the page before the next refresh can replace it."""
    sweep = {"stored_bytes": 0, "bytes_per_second": None, "produced_bytes": 4 << 30, "network_bytes": 1 << 30}
    changes = json.dumps({"waiting": MARKUP_NAME, "problems": [MARKUP_NAME], "sweep": sweep})
    page = browser.evaluate(f"""(
        showProgress({{...latest, ...{changes}}}),
        showProblems({{...latest, ...{changes}}}),
        showWorkers({{...latest, workers: [{{...latest.workers[0], name: "a", held_bytes: 3 << 20}}]}}),
        document.body.innerText)""")
    expect("a wait is said once, as text", f"Waiting: {MARKUP_NAME}" in page and page.count(MARKUP_NAME) == 1)
    expect("it shows what is held and sent", all(phrase in page for phrase in ["holds", "3.0 MiB", "1.0 GiB"]))
    wait_for("the wait to go", lambda: "Waiting" not in browser.text() and "holds" not in browser.text())


def check_crowd(browser: Browser, pictures: Path | None) -> None:
    """Shows one stuck worker among many, beside the whole 4x4 table's widest figures, on a phone in the dark."""
    browser.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
    browser.resize(*PHONE)
    for crowd in (30, 2000):
        browser.evaluate(f"""(window.realFetch ??= fetch, window.fetch = async () => Response.json({{
            ...latest, complete: false, workers_active: {crowd - 1},
            counts: [{{depth: 52, positions: 784195801886, reduced: 392098123456}},
                     {{depth: "", positions: 9677199142114, reduced: 4838899999999}}],
            workers: Array.from({{length: {crowd}}}, (_, id) => ({{...latest.workers[0], slow: false,
                name: `compute-node-${{id}}.cluster.example-12345`, state: id == {crowd - 3} ? "stuck" : "working"}}))
        }}))""")
        stuck = f"compute-node-{crowd - 3}."
        browser.wait_for_text("#troubled", stuck)

        def edge(selector: str, side: str) -> float:
            return float(browser.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().{side}"))

        expect(f"the stuck one of {crowd} is named on the first screen", 0 < edge("#troubled", "bottom") < PHONE[1])
        expect("it is the first row, and marked", stuck in browser.text("#workers tbody tr.alarm:first-child"))
        expect("its name and state fit together", edge("#workers tbody td:nth-child(3)", "right") < PHONE[0])
        expect_nothing_cut(browser)
        if pictures and crowd == 30:
            browser.photograph(PHONE, pictures / "dark.png")
    expect("the page is dark", browser.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 30)")
    browser.click("#unlisted")
    expect("every worker can be shown", browser.count("#workers tbody tr") == 2000)
    browser.evaluate("void (window.fetch = realFetch)")
    browser.resize(*DESKTOP)
    wait_for("the real status", lambda: "complete" in browser.text("#figures"))


def check_export(browser: Browser, fifteen: str, folder: Path) -> None:
    browser.evaluate("getSelection().selectAllChildren(document.querySelector('#counts tbody'))")
    selected, snapshot = browser.evaluate("getSelection().toString()"), browser.text("#snapshot")
    wait_for("a refresh", lambda: browser.text("#snapshot") != snapshot)
    expect("a selection outlives a refresh", selected and browser.evaluate("getSelection().toString()") == selected)

    browser.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
    expect("a finger can hit a button", browser.evaluate("document.querySelector('#copy').offsetHeight") >= 44)
    browser.click("#download")
    table = folder / "4x4-mtm.tsv"
    wait_for("the download", table.exists)
    expect("the download agrees", subprocess.run([fifteen, "verify", str(table)], check=False).returncode == 0)
    browser.devtools("Browser.grantPermissions", permissions=["clipboardReadWrite"])
    browser.click("#copy")
    expect("the copy is the same", browser.evaluate("navigator.clipboard.readText()") == table.read_text())
    title = browser.evaluate("(showProgress({...latest, wrong: true}), document.title)")
    expect("a wrong table is not called done", title.startswith("WRONG"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fifteen", help="the program")
    parser.add_argument("--depth", type=int, default=22, help="deep enough to last half a minute")
    parser.add_argument("--pictures", type=Path, help="a folder for status.png and pictures from a phone")
    options = parser.parse_args()
    os.environ["FIFTEEN_TOKEN"] = "a-token-for-this-check"

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = ["--address-file", str(folder / "address")]

        def start(log: str, *command: str) -> subprocess.Popen[bytes]:
            return stack.enter_context(running(list(command), folder / log))

        def start_worker(name: str, log: str) -> None:
            compute = ["--threads", "1", "--memory", "1GiB", "--cache", str(folder / "cache")]
            start(log, options.fifteen, "work", *address, *compute, "--name", name, "--host", "localhost")

        job = ["--depth", str(options.depth), "--state", str(folder / "ledger.db")]
        server = start("server.log", options.fifteen, "serve", *job, *address, "--listen", "127.0.0.1:0")
        start("driver.log", "chromedriver", "--port=0")
        port = from_log(folder / "driver.log", r"started successfully on port (\d+)")
        browser = Browser(f"http://127.0.0.1:{port}", folder / "profile")
        stack.callback(browser.close)

        browser.call("/url", {"url": from_log(folder / "server.log", r"(http://\S+\?key=\w+)")})
        wait_for("the page", lambda: "0 of 518,918,400" in browser.text())
        expect("there is no estimate before any result", "not known" in browser.text("#figures"))

        start_worker("worker-1", "1.log")
        start_worker("worker-2", "2.log")
        wait_for("the page to update itself", lambda: solved(browser) > 518_918_400 // 3)
        # Progress shows at once, and counts only after their workers have checked their tables.
        wait_for("the chart's bars", lambda: browser.count("#chart rect") > 0)
        if options.pictures:
            browser.photograph(DESKTOP, options.pictures / "status.png")
            browser.photograph(PHONE, options.pictures / "phone.png")
        start_worker(MARKUP_NAME, "3.log")
        check_live_page(browser, options.depth)
        wait_for("the third worker", lambda: browser.count("#workers tbody tr") == 3)
        expect("a name stays text", MARKUP_NAME in browser.text() and browser.count("img") == 0)

        wait_for("the end of the count", lambda: "complete" in browser.text("#figures"))
        expect("it agrees with the published table", "agree" in browser.text("#verdict").lower())
        check_waiting(browser)
        check_export(browser, options.fifteen, folder)
        check_crowd(browser, options.pictures)
        expect("the console has no errors", browser.call("/se/log", {"type": "browser"}) == [])
        browser.evaluate("history.replaceState(null, '', '?key=outdated')")
        browser.wait_for_text("#offline", "key is wrong")
        expect("old figures are dimmed", browser.count("body.stale") == 1)

        server.terminate()
        browser.wait_for_text("#offline", "The count is finished. The server no longer answers")
        expect("the last snapshot stays", solved(browser) == 518_918_400 and browser.count("#offline.calm") == 1)
        browser.evaluate("latest.complete = false")
        browser.wait_for_text("#offline", "does not answer")
        expect("an unfinished count's figures are dimmed", browser.count("body.stale") == 1)
        check_missing_holder(browser, options.fifteen, folder, options.pictures)
        check_pattern(browser, options.fifteen, folder, options.pictures)


if __name__ == "__main__":
    main()
