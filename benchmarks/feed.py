"""The feed, on made-up messages: its sustained rate and memory, its journal's size, and what kills lose.

python benchmarks/feed.py [--messages 20000] [--kills 100] [--workspace FOLDER]

With a workspace, a copy of it is fed, so that scoring competes as it would. Otherwise an empty one is.
"""

import argparse
import itertools
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

import psutil
from hl7.client import MLLPClient
from timing import HOSPFLOW, spread

from hospflow_core.workspace import Workspace
from hospflow_core.workspace.feed import Feed
from hospflow_core.workspace.journal import FOLDER

BEDS, MESSAGES_A_BED_A_DAY = 1000, 100
WORDS = ("walks", "eats", "pain", "wound", "family", "awaiting", "scan", "review", "plan", "stable", "home")


def made_up(start: datetime, stays: list[tuple[str, str, str]]) -> Iterator[tuple[bytes, str]]:
    """Messages a second apart, each with a mark of its own that reaches the tables.

    Of twenty, fourteen are results of five values, three updates, two orders and one a note.
    """
    chance = random.Random(0)
    for number in itertools.count():
        at, mark = f"{start + timedelta(seconds=number):%Y%m%d%H%M%S}", f"mark {number}"
        stay, patient, unit = stays[number % len(stays)] if number < len(stays) else chance.choice(stays)
        turn = chance.randrange(20) if number >= len(stays) else 0
        if turn < 3:
            kind, body, mark = "ADT^A08", [], ""
        elif turn < 5:
            kind, body = "ORM^O01", [f"ORC|NW|{number}", f"OBR|1|{number}||^{mark}"]
        elif turn < 6:
            text = " ".join(chance.choices(WORDS, k=300))
            kind, body = "MDM^T02", [f"TXA|1|PN||{at}||||||||{mark}", f"OBX|1|TX|||{text}"]
        else:
            names = (mark, "Sodium", "Potassium", "Creatinine", "Glucose")
            values = [f"OBX|1|NM|^{name}||{chance.uniform(3, 140):.1f}|mmol/L|3-140||||F" for name in names]
            kind, body = "ORU^R01", [f"OBR|1|||^Panel|||{at}", *values]
        admitted = f"{start:%Y%m%d%H%M%S}" if stay.startswith("FED") else ""
        segments = [
            f"MSH|^~\\&|EHR|GENERAL|HOSPFLOW||{at}||{kind}|{number}|P|2.5.1",
            f"PID|1||{patient}^^^GH^MR||Family{patient}^Given||19500101|F|||1 Main St^^Town^ST^00000||5550100",
            f"PV1|1|I|{unit}||||88^Reyes^Luis|||MED|||||||||{stay}{'|' * 25}{admitted}",
        ]
        yield "\r".join(segments + body).encode(), mark


def prepared(folder: Path, original: Path | None) -> tuple[Workspace, Iterator[tuple[bytes, str]]]:
    workspace = Workspace.create(shutil.copytree(original, folder) if original else folder)
    if not original:
        stays = [(f"FED{number}", f"P{number}", f"Unit {number % 30}") for number in range(BEDS)]
        return workspace, made_up(datetime.now() - timedelta(days=1), stays)
    facts = workspace.facts()
    in_bed = facts.query("SELECT stay_id, patient_id, unit FROM stays WHERE discharged_at IS NULL ORDER BY 1")
    return workspace, made_up(facts.moment, list(in_bed.itertuples(index=False)))


@contextmanager
def listening(workspace: Workspace) -> Iterator[tuple[psutil.Process, MLLPClient]]:
    command = [*HOSPFLOW, "listen", "--port", "0", "--made-up", "--workspace", str(workspace.root)]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as listener:
        port = re.findall(r"port (\d+)", listener.stderr.readline())[0]
        threading.Thread(target=sys.stderr.writelines, args=[listener.stderr], daemon=True).start()
        try:
            with MLLPClient("127.0.0.1", int(port)) as client:
                yield listener, client
        finally:
            with suppress(psutil.NoSuchProcess):
                listener.terminate()


def lost(workspace: Workspace, marks: list[str]) -> int:
    stored = workspace.facts().query("SELECT name FROM events UNION SELECT note_id FROM notes")["name"]
    return len(set(filter(None, marks)) - set(stored))


def sustained(workspace: Workspace, messages: Iterator[tuple[bytes, str]], count: int) -> None:
    """One sender, which waits for each acknowledgement."""
    peak, waits, marks, done = 0, [], [], threading.Event()
    with listening(workspace) as (listener, client):

        def watch() -> None:
            nonlocal peak
            while not done.wait(0.1):
                peak = max(peak, sum(one.memory_info().rss for one in [listener, *listener.children()]))

        threading.Thread(target=watch).start()
        position, began = workspace.manifest()["journal_position"], time.perf_counter()
        for content, mark in itertools.islice(messages, count):
            sent = time.perf_counter()
            assert b"MSA|AA" in client.send_message(content)
            waits.append(1000 * (time.perf_counter() - sent))
            marks.append(mark)
        acknowledged = time.perf_counter() - began
        while workspace.manifest()["journal_position"] < position + count:
            time.sleep(0.1)
        stored = time.perf_counter() - began
        done.set()
        taking, storing = (
            sum(sum(one.cpu_times()[:2]) for one in some) for some in ([listener], listener.children())
        )
    print(f"Acknowledged {count / acknowledged:,.0f} a second, and stored {count / stored:,.0f} a second")
    print(
        f"CPU a message: {1000 * taking / count:.2f} ms to take, {1000 * storing / count:.2f} ms to store and score"
    )
    spread("From sending to the acknowledgement", waits)
    print(f"Peak memory of both processes: {peak / 1e9:.2f} GB. Lost: {lost(workspace, marks)}")
    each = sum(file.stat().st_size for file in (workspace.root / FOLDER).iterdir()) / count
    kept = each * BEDS * MESSAGES_A_BED_A_DAY * Feed().keep_days
    print(
        f"Journal: {each:,.0f} bytes a message; {kept / 1e9:.2f} GB at {BEDS * MESSAGES_A_BED_A_DAY:,} a day"
    )


def killed(workspace: Workspace, messages: Iterator[tuple[bytes, str]], kills: int) -> None:
    """Each run ends at a random moment. A message with no answer is sent again, as an engine would."""
    chance, marks, unanswered, cut_short = random.Random(0), [], None, 0
    for kill in range(kills + 1):
        with listening(workspace) as (listener, client):
            if kill == kills:
                client.send_message(next(messages)[0])
                break
            # One run in ten lasts until storing has begun, so that it is cut short too.
            position, end = workspace.manifest()["journal_position"], None
            cut_short += (waits_for_storing := kill % 10 == 0)
            with suppress(OSError):
                while True:
                    if not end and (
                        not waits_for_storing or workspace.manifest()["journal_position"] > position
                    ):
                        (end := threading.Timer(chance.uniform(0.01, 0.5), listener.kill)).start()
                    unanswered = unanswered or next(messages)
                    if b"MSA|AA" not in client.send_message(unanswered[0]):
                        break
                    marks.append(unanswered[1])
                    unanswered = None
                    time.sleep(0.02 * (not end))
            listener.wait()
    print(
        f"{kills} kills, {cut_short} while storing: {len(marks):,} acknowledged, {lost(workspace, marks)} lost"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=20_000)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--workspace", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.messages:
            sustained(*prepared(Path(scratch, "rate"), given.workspace), given.messages)
        if given.kills:
            killed(*prepared(Path(scratch, "kills"), None), given.kills)


if __name__ == "__main__":
    main()
