"""From a message to the screen: discharge orders among a busy feed, watched for on the Huddle page in Chromium.

python benchmarks/live.py WORKSPACE [--orders 40]

The workspace is a made-up hospital's, refreshed, such as `run.py --keep` leaves. A copy of it is fed.
"""

import argparse
import itertools
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import httpx2
from feed import BEDS, MESSAGES_A_BED_A_DAY, listening, made_up
from hl7.client import MLLPClient
from playwright.sync_api import Page, sync_playwright
from timing import spread

from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.workspace import Workspace, results

PORT = 8598
SECONDS_APART = 86_400 / (BEDS * MESSAGES_A_BED_A_DAY)
LONGEST_WAIT = 120


def send(workspace: Workspace, client: MLLPClient, sent: list[float], done: threading.Event) -> None:
    """Each patient's first order becomes a discharge order."""
    patients = results.latest(workspace, PATIENTS)
    waiting = patients.loc[patients["ordered_at"].isna(), ["stay_id", "patient_id", "unit"]]
    stays, ordered = list(waiting.itertuples(index=False)), set()
    for content, mark in itertools.islice(made_up(workspace.facts().moment, stays), len(stays), None):
        patient = re.findall(rb"PID\|1\|\|([^^]+)", content)[0]
        if b"|ORM^" in content and patient not in ordered:
            ordered.add(patient)
            content = content.replace(mark.encode(), b"Discharge order")
            sent.append(time.perf_counter())
        assert b"MSA|AA" in client.send_message(content)
        if done.wait(SECONDS_APART):
            return


def watch(workspace: Workspace, page: Page, orders: int) -> list[float]:
    page.goto(f"http://127.0.0.1:{PORT}/huddle")
    page.get_by_role("tab", name="Today's discharges").click()
    confirmed = page.locator('button[data-on="confirmed"] b')
    before, sent, waits, done = int(confirmed.inner_text()), [], [], threading.Event()
    with listening(workspace) as (_, client):
        time.sleep(20)  # a listener loads its code once
        (sender := threading.Thread(target=send, args=(workspace, client, sent, done))).start()
        try:
            while len(waits) < orders:
                time.sleep(0.2)
                shown = int(confirmed.inner_text()) - before
                waits += [1000 * (time.perf_counter() - one) for one in sent[len(waits) : shown]]
                if sent[len(waits) :] and time.perf_counter() - sent[len(waits)] > LONGEST_WAIT:
                    sys.exit("An order never reached the screen.")
        finally:
            done.set()
            sender.join()
    return waits


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--orders", type=int, default=40)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        workspace = Workspace.open(shutil.copytree(given.workspace, Path(scratch, "workspace")))
        with workspace.change() as change:
            change.manifest["demo"] = True  # so that it needs no sign-in, and its clock follows the feed
        before = megabytes(workspace.root)
        serve = [sys.executable, "-m", "hospflow_core.cli", "serve", "--port", str(PORT)]
        with subprocess.Popen([*serve, "--workspace", str(workspace.root)]) as serving:
            try:
                httpx2.Client(transport=httpx2.HTTPTransport(retries=8)).get(
                    f"http://127.0.0.1:{PORT}/healthz"
                )
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
                )
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                spread("From a discharge order to the screen", watch(workspace, page, given.orders))
            finally:
                serving.terminate()
        print(
            f"Disk: {before:,.0f} MB before, and {megabytes(workspace.root):,.0f} MB with the feed's working files"
        )


if __name__ == "__main__":
    main()
