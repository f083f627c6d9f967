"""What reports cost: a 90-minute recording's page and its edits, and an archive of 300.

    python benchmarks/report.py [--minutes 90] [--recordings 300] [--keep FOLDER]

One simulated minute of seven people is tracked, and its result repeated, with new identities every
five minutes as people come and go. The page is opened in headless Chromium, which must be on PATH
with chromedriver, and counts as open once every figure is drawn. An edit counts from the click
until the page is drawn anew. The many recordings are two seconds each. Prints one JSON object.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from selenium.webdriver.remote.webdriver import WebDriver

import scrubtrack
from scrubtrack.store.fingerprint import digest
from scrubtrack.store.layout import FRAMES, MANIFEST, POSES
from scrubtrack.store.manifest import Manifest
from scrubtrack.store.parquet import parquet_writer
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.graph.browser import open_page, start, wait_for

MINUTE = RoomSettings(duration_s=60, staff=6, turnover=False)
STUDY = """
zones.table = [[-1.7, -1.1], [1.7, -1.1], [1.7, 1.1], [-1.7, 1.1]]
zones.supplies = [[2.3, 0.4], [3.9, 0.4], [3.9, 2.9], [2.3, 2.9]]
doors.corridor.posts = [[-4.0, -2.4], [-4.0, -1.2]]
points.chest = [0.3, 0.0, 1.0]
"""
TINY = RoomSettings(duration_s=2, staff=2, turnover=False)
CHOOSE = "$('#people [data-choose=\"8\"]').click();"
# A script that fills in a form, and the button that sends it.
EDITS = (
    (f"{CHOOSE} $('#person [name=role]').value = 'nurse'", "#person [name=give]"),
    ("", "#person [name=merge]"),
    ("", "#person [name=drop]"),
    ("$('[data-name=table]').click(); $('#shape [name=name]').value = 'a'", "#shape .primary"),
    ("['phase', 'start', 'end'].map((key, n) => ($('#phase')[key].value = n))", "#phase .primary"),
)
TIMED_CLICK = """
    const [selector, done] = arguments;
    const [status, began] = [document.getElementById("status"), performance.now()];
    const drawn = () => setTimeout(() => done(performance.now() - began));
    const check = () => requestAnimationFrame(status.className === "busy" ? check : drawn);
    status.className = "";
    document.querySelector(selector).click();
    check();
"""


def long_result(root: Path, minutes: int) -> Path:
    """The folder of a result of this length."""
    folder = root / "out" / "case"
    if not folder.exists():
        simulate(MINUTE).write(root / "archive" / "case")
        (root / "archive" / "scrubtrack.toml").write_text(STUDY)
        scrubtrack.run(root / "archive", root / "out", executor="local")
        repeat(StoragePath.parse(folder), minutes)
    return folder


def repeat(folder: StoragePath, times: int) -> None:
    manifest = Manifest.load(folder / MANIFEST)
    assert manifest
    steps = {"frame": manifest.summary.frames, "time_s": MINUTE.duration_s}
    people = pa.scalar(manifest.summary.people, pa.int32())
    for name in (POSES, FRAMES):
        minute = pq.read_table(pa.py_buffer((folder / name).read()))
        (folder / name).delete()
        with parquet_writer(folder / name, minute.schema) as writer:
            for done in range(1, times + 1):
                writer.write(minute)
                relieved = {"person": people} if name == POSES and done % 5 == 0 else {}
                for column, step in (steps | relieved).items():
                    later = pc.add(minute[column], step)
                    minute = minute.set_column(minute.column_names.index(column), column, later)
    files = {name: digest(folder / name) for name in manifest.files}
    manifest.model_copy(update={"files": files}).save(folder / MANIFEST)


def cost(command: str, folder: Path) -> dict[str, float]:
    """Of a command that starts with no analysis."""
    (folder / "analysis.json").unlink(missing_ok=True)
    began_s = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "scrubtrack", command, folder], stdout=2)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {
        f"{command}_wall_s": round(time.perf_counter() - began_s, 2),
        f"{command}_cpu_s": round(usage.ru_utime + usage.ru_stime, 2),
        f"{command}_peak_mb": round(usage.ru_maxrss / 1024),
    }


def page_cpu_s(browser: WebDriver) -> float:
    metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(each["value"] for each in metrics if each["name"] == "ProcessTime")


def opening(page: Path) -> dict[str, float]:
    """Medians of three browsers, each new. The CPU time is that of the page's own process."""
    wall_s, cpu_s = [], []
    for _ in range(3):
        with start("chromium") as browser:
            time.sleep(3)  # for the browser to finish starting
            browser.execute_cdp_cmd("Performance.enable", {})
            wall_s.append(open_page(browser, page.as_uri()))
            cpu_s.append(page_cpu_s(browser))
    return {"open_wall_s": statistics.median(wall_s), "open_cpu_s": statistics.median(cpu_s)}


def editing(folder: Path) -> dict[str, float]:
    """Of each kind of edit and of undoing it. The CPU time is the server's plus the page's."""
    wall_s, cpu_s = [], []
    with scrubtrack.review(folder) as server, start("chromium") as browser:
        browser.execute_cdp_cmd("Performance.enable", {})
        open_page(browser, server.url)
        for prepare, button in EDITS:
            browser.execute_script(f"const $ = (own) => document.querySelector(own); {prepare}")
            for own in (button, "#undo"):
                time.sleep(1)
                began_s = time.process_time() + page_cpu_s(browser)
                wall_s.append(browser.execute_async_script(TIMED_CLICK, own) / 1000)
                cpu_s.append(time.process_time() + page_cpu_s(browser) - began_s)
                assert wait_for(browser, "document.getElementById('status').className") == "saved"
    return {
        f"edit_{name}_{clock}_s": round(summary(times_s), 2)
        for clock, times_s in (("wall", wall_s), ("cpu", cpu_s))
        for name, summary in (("median", statistics.median), ("slowest", max))
    }


def many(root: Path, count: int) -> dict[str, float]:
    out = root / "many-out"
    if not out.exists():
        simulate(TINY).write(root / "many" / "case-0")
        for index in range(1, count):
            shutil.copytree(root / "many" / "case-0", root / "many" / f"case-{index}")
        scrubtrack.run(root / "many", out, executor="local")
    for file in out.glob("*/analysis.json"):
        file.unlink()
    began_s = time.process_time()
    scrubtrack.report(out)
    reported_s = time.process_time()
    with scrubtrack.review(out) as server:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(server.url).read()
    return {
        "many_report_cpu_s": round(reported_s - began_s, 1),
        "many_served_index_cpu_s": round(time.process_time() - reported_s, 1),
        "many_pages_mb": round(sum(own.stat().st_size for own in out.rglob("*.html")) / 1e6, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=90)
    parser.add_argument("--recordings", type=int, default=300, help="0 leaves them out")
    parser.add_argument("--keep", type=Path, help="work here, and reuse the result found here")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = long_result(options.keep or Path(scratch), options.minutes)
        figures = {"poses": pq.read_metadata(folder / POSES).num_rows}
        figures |= cost("analyze", folder) | cost("report", folder)
        figures["page_mb"] = round((folder / "report.html").stat().st_size / 1e6, 1)
        figures |= opening(folder.resolve() / "report.html") | editing(folder)
        if options.recordings:
            figures |= many(options.keep or Path(scratch), options.recordings)
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
