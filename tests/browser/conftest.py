"""A real server and a real Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 60
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@contextmanager
def _serving(workspace, environment):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | environment | {"HOSPFLOW_WORKSPACE": str(workspace.root)}
    server = subprocess.Popen([sys.executable, "-m", "dashboard", str(port)], env=environment)
    url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + PATIENCE
    try:
        while True:
            try:
                httpx2.get(f"{url}/_stcore/health", trust_env=False)
                break
            except httpx2.TransportError:
                assert server.poll() is None and time.monotonic() < deadline, "the server did not start"
                time.sleep(0.1)
        yield url
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="module")
def serve():
    """`serve(workspace)` starts the dashboard and returns its address."""
    with ExitStack() as servers:
        yield lambda workspace, **environment: servers.enter_context(_serving(workspace, environment))


@pytest.fixture
def visit(browser):
    """`visit(url)` opens it as a new person on a 1366×768 laptop."""
    contexts = []

    def open_page(url, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
