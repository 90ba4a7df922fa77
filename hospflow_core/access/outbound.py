"""Rules for the only requests that signing in makes: to the identity provider, and for a CDS client's keys."""

import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import httpx2

from hospflow_core.errors import HospFlowError
from hospflow_core.workspace.sockets import is_loopback


def document(url: str, fresh_within: int = 600) -> Any:
    """The JSON object at an address that the site has set, at most this many seconds old."""
    return _document(url, fresh_within, time.time() // fresh_within)


@lru_cache(maxsize=16)
def _document(url: str, *_period: float) -> dict[str, Any]:
    require_https(url)
    with explained(url):
        return dict(httpx2.get(url, **options(url)).raise_for_status().json())


def options(url: str) -> dict[str, Any]:
    """For an HTTP client. It trusts the machine's certificate store, as hospitals have their own authorities."""
    is_remote = not is_loopback(urlsplit(url).hostname)
    return {"verify": ssl.create_default_context(), "timeout": 10, "trust_env": is_remote}


def require_https(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not is_loopback(parts.hostname):
        raise HospFlowError(f"{url} must start with https.")


@contextmanager
def explained(who: str) -> Iterator[None]:
    try:
        yield
    except httpx2.HTTPStatusError as error:
        raise HospFlowError(
            f"{error.request.url} answered with status {error.response.status_code}."
        ) from None
    except (httpx2.HTTPError, ValueError, TypeError) as error:
        raise HospFlowError(f"{who} gave no usable answer ({type(error).__name__}).") from None
