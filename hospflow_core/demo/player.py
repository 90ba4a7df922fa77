"""The process that plays the day. It takes an order from each line of its input, and answers each with a line."""

import os
import queue
import sys
import threading
import time as clock
from datetime import datetime, time, timedelta

from hospflow_core.demo.day import Day
from hospflow_core.demo.remote import DAY_ENDS, DAY_STARTS, DONE, ENDED, PLAY, START_OVER
from hospflow_core.errors import safe_to_show
from hospflow_core.workspace import Workspace

STEP, SECONDS_A_STEP = timedelta(minutes=10), 4


def obey(workspace: Workspace) -> None:
    orders: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_read, args=[orders], daemon=True).start()
    day, is_playing, due = Day(workspace), False, 0.0
    while True:
        try:
            order = orders.get(timeout=max(due - clock.monotonic(), 0))
        except queue.Empty:
            order = ""
        due = clock.monotonic() + SECONDS_A_STEP
        is_playing = order == PLAY if order else is_playing
        try:
            if is_playing:
                day.play_to(_next_step(workspace.now()))
            elif order == START_OVER:
                day.start_over()
            elif order[:1].isdigit():
                day.play_to(time.fromisoformat(order))
            else:
                day.keep_current()
        except Exception as error:
            is_playing = False
            print(" ".join(str(safe_to_show(error)).split()), flush=True)
        if is_playing and workspace.now().time() >= DAY_ENDS:
            is_playing = False
            print(ENDED, flush=True)
        if order:
            print(DONE, flush=True)


def _next_step(now: datetime) -> time:
    now = max(now, datetime.combine(now, DAY_STARTS))
    return (now + STEP - (now - datetime.min) % STEP).time()


def _read(orders: queue.Queue[str]) -> None:
    for line in sys.stdin:
        orders.put(line.strip())
    os._exit(0)  # the server has gone. Safe at any point: a change to the workspace is whole or absent
