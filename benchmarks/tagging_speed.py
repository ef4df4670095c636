"""Tagging against Label Studio: `python -m benchmarks.tagging_speed PATH/TO/label-studio`.

Install Label Studio in a virtual environment of its own. It runs on loopback, with analytics, error
reports and version checks off, and the browser can resolve no outside name.
"""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.common import print_table
from benchmarks.tagging_catalogue import PASSWORD, PHOTOS, SLUGS, installation
from learning.tree import default_tree
from tools.harness.installation import Installation, free_port, wait_for

SIZES = (2000, 100_000)
EMAIL, TOKEN = "benchmark@example.org", "benchmark"
LOOK_SECONDS = 0.7  # A quick annotator's glance.

# Resolves at the first frame that is drawn with another photo in it, counted from the last key.
WATCH = """selector => {
    const shown = () => [...document.querySelectorAll(selector)].find((i) => i.naturalWidth)?.src;
    const before = shown();
    let pressed;
    addEventListener("keydown", (event) => { pressed = event.timeStamp; }, true);
    window.changed = new Promise((resolve, reject) => requestAnimationFrame(function look() {
        if (shown() && shown() !== before) setTimeout(() => resolve(performance.now() - pressed));
        else if (performance.now() - pressed > 30000) reject(new Error("No next photo"));
        else requestAnimationFrame(look);
    }));
}"""
WEIGHT = """() => performance.getEntries()
    .filter((e) => e.transferSize && !/\\/files\\/|\\/data\\/upload\\//.test(e.name))
    .reduce((total, e) => total + e.transferSize, 0)"""


class Shipsight:
    photo, keys = "#frame img", ["1"]

    def __init__(self, work, stack):
        self.clients = {}
        for size in reversed(SIZES):  # The browser uses the last.
            server, [token] = installation(work / f"shipsight-{size}", size, people=1)
            stack.enter_context(server).serve()
            self.url, self.clients[size] = server.url, server.client(token)

    def next(self, size):
        return self.clients[size].post("tagging/next/").raise_for_status().json()["results"][0]

    def vote(self, size, image):
        vote = {"image": image["id"], "tags": ["tanker"]}
        self.clients[size].post("tagging/votes/", json=vote).raise_for_status()

    def sign_in(self, page):
        page.goto(f"{self.url}/login/?next=/account/")
        page.get_by_label("Name").fill("person-0")
        page.get_by_label("Password").fill(PASSWORD)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return f"{self.url}/tag/"


class LabelStudio:
    photo, keys = ".lsf-image img", ["1", "Control+Enter"]

    def __init__(self, work, stack, program):
        home, port = work / "label-studio", free_port()
        quiet = {
            "COLLECT_ANALYTICS": "0",
            "LATEST_VERSION_CHECK": "0",
            "SENTRY_DSN": "",
            "FRONTEND_SENTRY_DSN": "",
            "BASE_DATA_DIR": str(home),
        }
        environment = {f"LABEL_STUDIO_{name}": value for name, value in quiet.items()}
        stack.enter_context(Installation(home, [program], **environment)).start(
            *("start", "--no-browser", "--internal-host", "127.0.0.1", "--port", port),
            *("--username", EMAIL, "--password", PASSWORD, "--user-token", TOKEN),
            *("--data-dir", home, "--enable-legacy-api-token", "--log-level", "ERROR"),
        )
        self.url = f"http://127.0.0.1:{port}"
        # Its server writes headers and body apart, so a kept connection would add 40 ms of waiting.
        headers = {"Authorization": f"Token {TOKEN}", "Connection": "close"}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=900, trust_env=False)
        wait_for(lambda: self.client.get("/health").is_success, 900, "Label Studio")
        projects = home / "projects.json"
        if not projects.exists():
            projects.write_text(json.dumps([self._project(size) for size in SIZES]))
        self.projects = dict(zip(SIZES, json.loads(projects.read_text()), strict=True))

    def _project(self, size):
        """The same photos and types, but no earlier votes or predictions to slow it down."""
        labels = dict.fromkeys([*SLUGS, *default_tree().slugs])
        choices = "".join(f'<Choice value="{label}"/>' for label in labels)
        config = (
            '<View><Image name="image" value="$image"/>'
            f'<Choices name="type" toName="image">{choices}</Choices></View>'
        )
        wanted = {"title": f"{size} ships", "label_config": config}
        project = self.client.post("/api/projects/", json=wanted).raise_for_status().json()["id"]
        url = f"/api/projects/{project}/import"
        for first in range(0, len(PHOTOS), 50):
            files = {p.name: (p.name, p.read_bytes()) for p in PHOTOS[first : first + 50]}
            self.client.post(url, files=files).raise_for_status()
        for first in range(len(PHOTOS), size, 14_000):
            tasks = [{"image": f"/{n}.jpg"} for n in range(first, min(first + 14_000, size))]
            self.client.post(url, json=tasks).raise_for_status()
        return project

    def next(self, size):
        url = f"/api/projects/{self.projects[size]}/next/"
        return self.client.get(url).raise_for_status().json()

    def vote(self, size, task):
        choice = {"from_name": "type", "to_name": "image", "type": "choices"}
        annotation = {"result": [choice | {"value": {"choices": ["tanker"]}}]}
        self.client.post(
            f"/api/tasks/{task['id']}/annotations/", json=annotation
        ).raise_for_status()

    def sign_in(self, page):
        page.goto(f"{self.url}/user/login/")
        page.fill("#email", EMAIL)
        page.fill("#password", PASSWORD)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return f"{self.url}/projects/{self.projects[SIZES[0]]}/data?labeling=1"


def through_the_api(tool, size, seconds=5):
    """Median milliseconds of next and of vote, called in turn without a pause."""
    times, end = [], time.perf_counter() + seconds
    while len(times) < 15 or (time.perf_counter() < end and len(times) < 500):
        start = time.perf_counter()
        image = tool.next(size)
        middle = time.perf_counter()
        tool.vote(size, image)
        times.append((middle - start, time.perf_counter() - middle))
    return [1000 * statistics.median(column) for column in zip(*times[3:], strict=True)]


def in_the_browser(tool, browser, votes=12):
    """Median milliseconds from the last key to the next photo, and the first load's kilobytes."""
    with browser.new_context() as context:
        url, cookies = tool.sign_in(context.new_page()), context.storage_state()
    with browser.new_context(storage_state=cookies) as context:
        page = context.new_page()
        page.goto(url)
        page.wait_for_function(
            "s => document.querySelector(s)?.naturalWidth", arg=tool.photo, timeout=120_000
        )
        times, weight = [], page.evaluate(WEIGHT) / 1000
        for _ in range(votes):
            page.evaluate(WATCH, tool.photo)
            for key in tool.keys:
                time.sleep(LOOK_SECONDS)
                page.keyboard.press(key)
            times.append(page.evaluate("window.changed"))
    return [float(statistics.median(times)), weight]


def measure(tools):
    names = [f"{call}, {size:,} images, ms" for size in SIZES for call in ("next", "vote")]
    columns = [[] for _ in tools]
    chromium = {
        "executable_path": shutil.which("chromium"),
        "args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    }
    with sync_playwright() as playwright, playwright.chromium.launch(**chromium) as browser:
        for column, tool in zip(columns, tools, strict=True):
            column += in_the_browser(tool, browser)
    for size in SIZES:
        for column, tool in zip(columns, tools, strict=True):
            column += through_the_api(tool, size)
            time.sleep(5)  # Shipsight's worker finishes before the other tool is timed.
    rows = zip(["key to next image, ms", "page without photos, KB", *names], *columns, strict=True)
    print_table(
        ["measure", "Shipsight", "Label Studio", "ratio"],
        [[name, f"{ours:,.1f}", f"{theirs:,.1f}", theirs / ours] for name, ours, theirs in rows],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("label_studio", type=Path, help="the label-studio program")
    parser.add_argument("--work", type=Path, help="a folder that keeps the catalogues between runs")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        work = arguments.work or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        program = str(arguments.label_studio.resolve())
        measure([Shipsight(work.resolve(), stack), LabelStudio(work.resolve(), stack, program)])
