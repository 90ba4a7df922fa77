"""The browser's part of server.py: every page, view and action in Chromium, with where its time goes."""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from playwright.sync_api import Locator, Page, sync_playwright
from playwright.sync_api import TimeoutError as MissingError
from streamlit.proto.BackMsg_pb2 import BackMsg
from timing import spread

from dashboard.navigation import PAGES

LISTS, CHARTS, FILES = "clicks on a list", "views with charts", "print, export and upload"
Laps = dict[tuple[str, str], list[np.ndarray]]  # by kind and label
MISSING_AFTER = 8000  # ms
NOTE = "Admitted with heart failure, the third time this year. Lives alone and has missed her diuretics."

# From the press to the frame after the run's last change to the page, so that drawing a chart counts.
STOPWATCH = """() => {
  const app = document.querySelector("[data-test-script-state]")
  window.lap = new Promise((done) => {
    let began, ran, painted, quiet
    const finish = () => (watch.disconnect(), done(ran ? painted - began : null))
    const watch = new MutationObserver((changes) => {
      if (began === undefined || !changes.some((one) => one.target === app || one.type === "childList")) return
      const running = app.dataset.testScriptState !== "notRunning"
      ran ||= running
      clearTimeout(quiet)
      if (running) return
      requestAnimationFrame(() => (painted = performance.now()))
      quiet = setTimeout(finish, ran ? 250 : 2000)
    })
    for (const type of ["pointerdown", "keydown"]) {
      addEventListener(type, () => (began ??= performance.now()), { once: true, capture: true })
    }
    watch.observe(app, { attributeFilter: ["data-test-script-state"] })
    watch.observe(app.querySelector("[data-testid=stMain]"), { childList: true, subtree: true })
    quiet = setTimeout(finish, 4000)
  })
}"""

SHEET_IS_READY = """() => {
  const sheet = document.getElementById("print-sheet")?.contentDocument
  return sheet?.readyState === "complete" && sheet.querySelector("h1")?.offsetHeight
}"""


@dataclass
class Walker:
    """Each lap is the milliseconds waited, and those of CPU in the server and in the browser's main thread."""

    page: Page
    server_seconds: Callable[[], float]
    laps: Laps = field(default_factory=lambda: defaultdict(list))
    at: str = ""

    def __post_init__(self) -> None:
        self.devtools = self.page.context.new_cdp_session(self.page)
        self.devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def _cpu(self) -> np.ndarray:
        metrics = {
            one["name"]: one["value"] for one in self.devtools.send("Performance.getMetrics")["metrics"]
        }
        return 1000 * np.array([self.server_seconds(), metrics["TaskDuration"]])

    def click(self, label: str, target: Locator, key: str = "") -> None:
        target.hover(timeout=MISSING_AFTER)
        self.page.evaluate(STOPWATCH)
        before = self._cpu()
        self.page.keyboard.press(key) if key else (self.page.mouse.down(), self.page.mouse.up())
        waited = self.page.evaluate("window.lap")
        self.page.wait_for_selector("[data-test-script-state=notRunning]")
        if waited is not None:
            spent = self._cpu() - before
            kind = CHARTS if self.page.get_by_test_id("stPlotlyChart").count() else LISTS
            self.laps[kind, f"{self.at}: {label}"].append(np.append(waited, spent))

    @contextmanager
    def timing(self, label: str) -> Iterator[None]:
        """For what ends outside the page. It is timed from here, so it includes Playwright's own delays."""
        before, began = self._cpu(), time.perf_counter()
        yield
        waited = 1000 * (time.perf_counter() - began)
        self.laps[FILES, f"{self.at}: {label}"].append(np.append(waited, self._cpu() - before))
        self.page.wait_for_selector("[data-test-script-state=notRunning]")

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name).filter(visible=True)

    def print_sheet(self) -> None:
        self.page.evaluate("document.getElementById('print-sheet')?.remove()")
        with self.timing("print"):
            self.button("Print").click()
            self.page.wait_for_function(SHEET_IS_READY)

    def export(self) -> None:
        """Each file that the view offers, from the Export menu if it has one."""
        if (menu := self.page.get_by_test_id("stPopover").filter(has_text="Export", visible=True)).count():
            self.click("open Export", menu.first)
        for file in self.page.get_by_test_id("stDownloadButton").filter(visible=True).all():
            with self.timing(file.inner_text().split("\n")[-1]), self.page.expect_download() as download:
                file.get_by_role("button").click()
            assert download.value.path().stat().st_size
        if menu.count():
            self.click("close Export", menu.first, "Escape")

    def upload(self, file: Path) -> None:
        """As far as the preview. Nothing is imported."""
        with self.timing(f"upload and preview {file.stat().st_size / 1e6:.1f} MB"):
            self.page.locator("input[type=file]").set_input_files(file)
            self.button("Check and preview").click(timeout=120_000)
            self.page.get_by_text("rows go into").wait_for(timeout=120_000)

    def open(self, title: str) -> None:
        self.at = title
        self.click("open", self.page.get_by_test_id("stTopNavLink").filter(has_text=title))

    def view(self, *titles: str) -> None:
        for title in titles:
            self.click(title, self.page.get_by_role("tab", name=title, exact=True))

    def every_view(self) -> None:
        """It ends on the first, and picks rows wherever there are enough."""
        titles = self.page.get_by_role("tab").all_inner_texts()
        for title in map(str.strip, [*titles[1:], *titles[:1]]):
            self.view(title)
            if title != titles[0].strip() and self.rows() > 3:
                self.pick(f"pick a row in {title}")

    def option(self, *titles: str) -> None:
        for title in titles:
            self.click(title, self.page.get_by_test_id("stButtonGroup").get_by_text(title, exact=True))

    def act(self, *actions: str) -> None:
        for action in actions:
            self.click(action, self.page.locator(f'button[data-action="{action}"]').first)

    def rows(self) -> int:
        return self.page.locator("tr[data-key]").count()

    def pick(self, label: str = "pick a row") -> None:
        for place in range(min(self.rows(), 4) or 1)[-3:]:
            self.click(label, self.page.locator("tr[data-key]").nth(place).locator("td").first)

    def choose(self, name: str, place: int) -> None:
        self.page.get_by_role("combobox", name=name).click()
        self.click(f"choose {name.lower()}", self.page.get_by_role("option").nth(place))

    def enter(self, name: str, text: str, key: str = "Enter") -> None:
        box = self.page.get_by_label(name, exact=True)
        box.fill(text)
        self.click(name[:20], box, key)


def huddle(walk: Walker) -> None:
    walk.pick()
    walk.act("call", "close")
    walk.choose("Unit", 1)
    walk.pick("pick a row, one unit")
    walk.act("call", "close")
    walk.choose("Unit", 0)


def delays(walk: Walker) -> None:
    walk.pick()
    walk.act("step", "close")


def scheduler(walk: Walker) -> None:
    walk.act("Claim", "No answer")
    walk.view("Find a slot")
    walk.option("Tue", "Tue")
    walk.view("Calls")


def readmission(walk: Walker) -> None:
    walk.pick()
    walk.act("done", "not done")
    walk.option("In a bed", "Everyone")
    walk.view("Try a note")
    walk.enter("Paste a note. It is scored here and not stored.", NOTE, "Control+Enter")
    walk.view("Today's list")


def beds(walk: Walker) -> None:
    walk.view("What if")
    for opened in ("8", "0"):
        walk.enter("Beds to open, or to close (−)", opened)
    walk.view("Now")
    walk.pick("pick a level of care")


def month(walk: Walker) -> None:
    walk.view("Against peers", "This week", "Pilot", "Avoidable days", "Units and services")
    walk.option("By service", "By unit")
    walk.view("Summary")
    for name in ("Month", "Unit"):
        for place in (2, 0):
            walk.choose(name, place)


def evidence(walk: Walker) -> None:
    walk.view("What drives it")
    walk.option("One input", "One prediction", "Overall")
    walk.view("Results")
    walk.option("Readmission", "No-shows")


# What is done on a page besides opening each of its views.
WORK: dict[str, Callable[[Walker], None]] = {
    "Huddle": huddle,
    "Delays": delays,
    "Scheduler": scheduler,
    "Readmission": readmission,
    "Beds": beds,
    "Month": month,
    "Evidence": evidence,
    "Audit": lambda walk: walk.choose("Action", 0),
}


@contextmanager
def _laptop() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768}, ignore_https_errors=True)
        page.set_default_timeout(30_000)
        page.route("**/live/**", lambda news: news.abort())  # so that every run is a click's
        yield page


def _round(walk: Walker) -> None:
    walk.page.get_by_role("region", name="Audit log").wait_for()
    for page in PAGES:
        walk.open(page.title)
        try:
            WORK.get(page.title, lambda _: None)(walk)
        except MissingError as missing:  # a workspace may have nobody waiting, or no evidence yet
            print(
                f"Some work on {page.title} is left out: {missing.message.partition('waiting for')[2].strip()}"
            )
        walk.every_view()


def _files(walk: Walker, stays: Path) -> None:
    for title in ("Huddle", "Delays", "Scheduler", "Readmission", "Beds", "Month", "Audit"):
        walk.open(title)
        if walk.button("Print").count():
            walk.print_sheet()
        walk.export()
    walk.open("Data")
    walk.page.get_by_role("tab", name="Import files").click()
    walk.upload(stays)
    walk.open("Audit")


def measure(
    url: str, name: str, password: str, server_seconds: Callable[[], float], stays: Path, rounds: int
) -> None:
    """`stays` is a file to upload."""
    with _laptop() as page:
        page.goto(f"{url}/audit")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        first, later = Walker(page, server_seconds), Walker(page, server_seconds)
        for walk in (first, *[later] * max(rounds - 1, 1)):
            _round(walk)
        for walk in (first, later):
            _files(walk, stays)
    _report(first.laps, later.laps)


def recorded(url: str, cookie: dict[str, object]) -> list[bytes]:
    """What the browser sends in one round, for the crowd to replay. A fragment's run becomes the whole page's."""
    sent: list[BackMsg] = []
    with _laptop() as page:
        page.on(
            "websocket", lambda tab: tab.on("framesent", lambda frame: sent.append(BackMsg.FromString(frame)))
        )
        page.context.add_cookies([cookie | {"url": url}])
        page.goto(f"{url}/audit")
        _round(Walker(page, lambda: 0))
    reruns = [one for one in sent if one.rerun_script.page_script_hash and not one.rerun_script.is_auto_rerun]
    for one in reruns:
        one.rerun_script.ClearField("fragment_id")
    return [one.SerializeToString() for one in reruns]


def _report(first: Laps, later: Laps) -> None:
    print(f"{'ms':50} {'first':>6} {'later':>6} {'server':>6} {'browser':>7}")
    for kind in (LISTS, CHARTS, FILES):
        print(f"\n{kind.capitalize()}")
        own = {label: laps for (its_kind, label), laps in later.items() if its_kind == kind}
        for label, laps in own.items():
            waited, server, browser = np.median(laps, axis=0)
            cold = (first[kind, label] or laps)[0][0]
            print(f"{label:50} {cold:6.0f} {waited:6.0f} {server:6.0f} {browser:7.0f}")
    print()
    for kind in (LISTS, CHARTS):
        for when, laps in (("first round", first), ("later rounds", later)):
            waits = [lap[0] for (its_kind, _), own in laps.items() if its_kind == kind for lap in own]
            spread(f"{kind}, {when}", waits)
