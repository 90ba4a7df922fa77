"""Opening a port, for the pages and for the feed."""

import errno
import socket
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from hospflow_core.errors import HospFlowError


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def networks(listed: str, setting: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(one) for one in listed.replace(",", " ").split()]
    except ValueError as error:
        raise HospFlowError(f"{setting}: {error}.") from None


def bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise HospFlowError(
                f"Port {port} is taken. Stop the program that has it, or choose another with --port."
            ) from None
        raise HospFlowError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
