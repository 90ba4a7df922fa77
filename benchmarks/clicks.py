"""The browser's part of `run.py`: every page, view and action in Chromium, with where its time goes."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from playwright.sync_api import Locator, Page, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from timing import spread

ROUNDS = 3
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


@dataclass
class Walker:
    """Each lap is the milliseconds waited, and those of CPU in the server and in the browser's main thread."""

    page: Page
    server_seconds: Callable[[], float]
    laps: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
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
        target.hover()
        self.page.evaluate(STOPWATCH)
        before = self._cpu()
        self.page.keyboard.press(key) if key else (self.page.mouse.down(), self.page.mouse.up())
        if (waited := self.page.evaluate("window.lap")) is not None:
            self.laps[f"{self.at}: {label}"].append(np.append(waited, self._cpu() - before))

    def open(self, title: str) -> None:
        self.at = title
        self.click("open", self.page.get_by_test_id("stTopNavLink").filter(has_text=title))

    def view(self, *titles: str) -> None:
        for title in titles:
            self.click(title, self.page.get_by_role("tab", name=title, exact=True))

    def option(self, *titles: str) -> None:
        for title in titles:
            self.click(title, self.page.get_by_test_id("stButtonGroup").get_by_text(title, exact=True))

    def act(self, *actions: str) -> None:
        for action in actions:
            self.click(action, self.page.locator(f'button[data-action="{action}"]').first)

    def pick(self, label: str = "pick a row") -> None:
        for place in (1, 2, 3):
            self.click(label, self.page.locator("tr[data-key]").nth(place).locator("td").first)

    def choose(self, name: str, place: int) -> None:
        self.page.get_by_role("combobox", name=name).click()
        self.click(f"choose {name.lower()}", self.page.get_by_role("option").nth(place))

    def enter(self, name: str, text: str, key: str = "Enter") -> None:
        box = self.page.get_by_label(name, exact=True)
        box.fill(text)
        self.click(name[:20], box, key)


def huddle(walk: Walker) -> None:
    walk.view("Still here", "Huddle mode")
    walk.click("next patient", walk.page.get_by_role("button", name="Next"))
    walk.view("Patients")
    walk.option("Bed order", "Likeliest first", "One thing left", "One thing left")
    walk.pick()
    walk.act("call", "close")
    walk.choose("Unit", 1)
    walk.pick("pick a row, one unit")
    walk.act("call", "close")
    walk.choose("Unit", 0)


def delays(walk: Walker) -> None:
    walk.view("Tasks", "Weekend", "Team queues")
    walk.pick("pick a team")
    walk.view("Start placement", "Ready and waiting")
    walk.pick()
    walk.act("step", "undo", "close")


def scheduler(walk: Walker) -> None:
    walk.act("Claim", "No answer")
    walk.view("What helps", "Sessions")
    walk.pick()
    walk.view("Next 14 days", "Gaps", "Find a slot")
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
    walk.view("Track record", "Units today", "What if")
    for beds in ("8", "0"):
        walk.enter("Beds to open, or to close (−)", beds)
    walk.view("Forecast")
    for place in (0, 1):
        walk.choose("Unit", place)


def evidence(walk: Walker) -> None:
    walk.view("Training", "In use", "Patient groups", "What drives it")
    walk.option("One input", "One prediction", "Overall")
    walk.view("Curves", "Results")
    walk.option("Readmission", "No-shows")


WALKS: dict[str, Callable[[Walker], None]] = {
    "Today": lambda walk: None,
    "Huddle": huddle,
    "Delays": delays,
    "Scheduler": scheduler,
    "Readmission": readmission,
    "Beds": beds,
    "Evidence": evidence,
    "Data": lambda walk: walk.view("Data report", "Import files"),
    "Audit": lambda walk: walk.choose("Action", 0),
}


def measure(url: str, name: str, password: str, server_seconds: Callable[[], float]) -> list[bytes]:
    """Returns what the browser sent, for the crowd to replay."""
    sent: list[bytes] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
        page.goto(f"{url}/audit")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("region", name="Audit log").wait_for()
        first, later = Walker(page, server_seconds), Walker(page, server_seconds)
        for walk in (first, *[later] * (ROUNDS - 1)):
            for title, steps in WALKS.items():
                walk.open(title)
                steps(walk)
    _report(first.laps, later.laps)
    asked = {frame: BackMsg.FromString(frame).rerun_script for frame in sent}
    return [frame for frame in sent if asked[frame].page_script_hash and not asked[frame].fragment_id]


def _report(first: dict[str, list[np.ndarray]], later: dict[str, list[np.ndarray]]) -> None:
    print(f"{'ms':44} {'first':>6} {'later':>6} {'server':>6} {'browser':>7}")
    for label, laps in later.items():
        waited, server, browser = np.median(laps, axis=0)
        print(f"{label:44} {(first[label] or laps)[0][0]:6.0f} {waited:6.0f} {server:6.0f} {browser:7.0f}")
    for label, laps in (("first round of clicks", first), ("every later click", later)):
        spread(label, [lap[0] for own in laps.values() for lap in own])
