"""The server's routes and guards in this process, with a stand-in for Streamlit behind them."""

import itertools

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient

from dashboard.server import application
from hospflow_core.access import programs
from hospflow_core.access.accounts import Account, Kind
from hospflow_core.access.network import Address
from hospflow_core.access.settings import Access
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import STAFF_ROLES
from tests.browser.signing_in import add_account


async def _echo(websocket):
    await websocket.accept()
    async for message in websocket.iter_bytes():
        await websocket.send_bytes(message)


def _anything(request):
    return PlainTextResponse(f"behind the gate, for {request.client.host}")


@pytest.fixture(scope="session")
def client_of():
    """`client_of(workspace)` is a browser or a program calling its server."""

    def build(workspace, peer="127.0.0.1"):
        address = Address(workspace.settings(Access), 8501, workspace.root)
        behind = [
            WebSocketRoute("/_stcore/stream", _echo),
            Route("/{path:path}", _anything, methods=["GET", "PUT"]),
        ]
        app = Starlette(
            routes=[*application.routes(workspace, address), *behind],
            middleware=application.guards(workspace, address),
        )
        return TestClient(app, address.url, follow_redirects=False, client=(peer, 50000))

    return build


@pytest.fixture
def workspace(tmp_path):
    """An empty workspace with one account, pat's."""
    created = Workspace.create(tmp_path / "workspace")
    add_account(created)
    return created


@pytest.fixture(scope="session")
def predicted(published):
    return published(*TASKS)


@pytest.fixture(scope="session")
def bearer(predicted):
    """`bearer(Role.SCHEDULER, clinics=[…])` is the header of a new token; with no role, it has every staff role."""
    numbers = itertools.count()

    def issue(*roles, name=None, **limits):
        account = Account.new(name or f"feed-{next(numbers)}", Kind.TOKEN, roles or STAFF_ROLES, **limits)
        return {"authorization": f"Bearer {programs.issue_token(predicted, account, 'it')}"}

    return issue
