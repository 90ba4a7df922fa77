"""From `hospflow demo` in an empty folder to Today's four answers in Chromium.

python benchmarks/demo.py
"""

import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from timing import HOSPFLOW


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for start in ("first start", "second start"):
            page, began = browser.new_page(), time.perf_counter()
            command = [*HOSPFLOW, "demo", "--port", str(port), "--folder", Path(scratch, "demo")]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
                try:
                    next(line for line in demo.stdout if f":{port}" in line)
                    page.goto(f"http://127.0.0.1:{port}")
                    page.get_by_role("link", name="Open Readmission").wait_for()  # under the last answer
                    print(f"{start:44} {time.perf_counter() - began:8.2f} s", flush=True)
                finally:
                    page.close()
                    demo.terminate()


if __name__ == "__main__":
    main()
