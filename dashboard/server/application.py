"""One server for the pages, the sign-in and the API."""

import tomllib
from collections.abc import Iterator
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.responses import RedirectResponse
from starlette.routing import BaseRoute, Route
from streamlit.web.bootstrap import load_config_options

from dashboard import paths
from dashboard.failures import show_failure
from dashboard.server import api, cds_hooks, health, pulse
from dashboard.server.gate import SESSION_HEADER, Gate
from dashboard.server.perimeter import Perimeter
from dashboard.server.sign_in import SignIn
from hospflow_core.access.network import Address
from hospflow_core.workspace import Workspace


def application(workspace: Workspace, address: Address) -> st.App:
    app = st.App(
        paths.HERE / "app.py",
        routes=routes(workspace, address),
        middleware=guards(workspace, address),
        on_script_error=show_failure,
    )
    load_config_options(_streamlit_options(address))
    return app


def routes(workspace: Workspace, address: Address) -> list[BaseRoute]:
    if workspace.manifest()["demo"]:
        signing_in = [Route("/sign-in", RedirectResponse("/", 303))]
    else:
        signing_in = SignIn(workspace, address).routes()
    return [
        *signing_in,
        health.route(workspace),
        pulse.route(workspace),
        api.route(workspace),
        cds_hooks.route(workspace, address),
    ]


def guards(workspace: Workspace, address: Address) -> list[Middleware]:
    return [Middleware(Perimeter, address), Middleware(Gate, workspace, address.secure)]


def _streamlit_options(address: Address) -> dict[str, Any]:
    """Given as flags, so that they win over any Streamlit settings in the user's home or environment."""
    return dict(_flat(tomllib.loads(paths.CONFIG.read_text(encoding="utf-8")))) | {
        "server.port": address.port,
        "server.baseUrlPath": "",
        "server.allowedHosts": address.hosts,
        # For an origin that it does not know, Streamlit would ask a public service for this machine's address.
        "server.corsAllowedOrigins": [address.url],
        "server.trustedUserHeaders": {SESSION_HEADER: "session"},
        "logger.enableRich": False,  # Rich prints a failure's message, around the log
    }


def _flat(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
