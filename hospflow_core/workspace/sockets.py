"""Opening a port, for the pages and for the feed."""

import errno
import socket
from ipaddress import ip_address

from hospflow_core.errors import HospFlowError


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise HospFlowError(
                f"Port {port} is taken. Stop the program that has it, or choose another with --port."
            ) from None
        raise HospFlowError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
