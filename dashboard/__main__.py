"""The server that `hospflow serve` starts: `python -m dashboard PORT [--until-input-ends]`."""

import gc
import logging
import os
import shlex
import socket
import sys
import threading
from contextlib import suppress

import uvicorn

from dashboard import session
from dashboard.server import logs
from dashboard.server.application import application
from hospflow_core.access import accounts
from hospflow_core.access.network import Address
from hospflow_core.access.settings import Access
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace, settings, work

FIRST_ACCOUNT = """Nobody can sign in yet. Add an account, which works at once:
  hospflow user add NAME --role analyst --workspace {}
Repeat --role for several roles. From a script, add --password-stdin."""


def serve(port: int, until_input_ends: bool) -> None:
    os.umask(0o077)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    workspace = session.served()
    if not workspace.manifest()["demo"]:
        logs.keep_private()
    settings.keep_last_good(workspace.root)
    address = Address(workspace.settings(Access), port, workspace.root)
    workspace.root.chmod(0o700)  # a copied folder may have lost it
    work.engine(workspace)  # migrate, or refuse a newer database, before anyone calls
    certificate, key = address.tls or (None, None)
    config = uvicorn.Config(
        application(workspace, address),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        proxy_headers=False,  # the perimeter reads them, once it has checked the peer
        server_header=False,
        log_config=None,
        access_log=False,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    gc.freeze()  # or every so often a click waits while the collector walks through all the libraries
    gc.set_threshold(20_000)
    if until_input_ends:
        threading.Thread(target=_stop_with_input, args=[server], daemon=True).start()
    with address.bind() as listening, suppress(KeyboardInterrupt):
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
        if _nobody_can_sign_in(workspace, address.access):
            print(FIRST_ACCOUNT.format(shlex.quote(str(workspace.root))))
        print(f"HospFlow is at {address.url} (Ctrl-C stops it)", flush=True)
        server.run([listening])


def _nobody_can_sign_in(workspace: Workspace, access: Access) -> bool:
    if workspace.manifest()["demo"] or access.oidc_groups:
        return False
    return all(account.disabled for account in accounts.every(workspace, accounts.PEOPLE))


def _stop_with_input(server: uvicorn.Server) -> None:
    """The command holds the other end, so the server goes with it, even when it is killed outright."""
    os.read(sys.stdin.fileno(), 1)
    server.should_exit = True


if __name__ == "__main__":
    try:
        serve(int(sys.argv[1]), "--until-input-ends" in sys.argv)
    except HospFlowError as error:
        sys.exit(f"Error: {error}")
