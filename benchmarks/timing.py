"""Timing a command in a process of its own."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import psutil

HOSPFLOW = (sys.executable, "-m", "hospflow_core.cli")
MEMORY_CAP = 8e9


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    gigabytes: float


def timed(label: str, *command: object) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    threading.Thread(target=_enforce_cap, args=[psutil.Process(process.pid)], daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    cost = Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)
    print(
        f"{label:44} {cost.seconds:8.2f} s {cost.cpu_seconds:8.1f} s CPU {cost.gigabytes:6.2f} GB", flush=True
    )
    return cost


def _enforce_cap(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        while process.memory_info().rss < MEMORY_CAP:
            time.sleep(0.1)
        print(f"Killed at {MEMORY_CAP / 1e9:.0f} GB", file=sys.stderr)
        process.kill()


def spread(label: str, milliseconds: list[float]) -> None:
    median, slow = np.percentile(milliseconds, [50, 95])
    print(f"{label:44} {median:6.0f} ms median {slow:6.0f} ms p95  (n = {len(milliseconds)})", flush=True)
