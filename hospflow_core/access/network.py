"""Where the server listens, and the rule that nothing leaves the machine unencrypted."""

import re
import socket
import ssl
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, ip_address
from pathlib import Path
from urllib.parse import urlsplit

from hospflow_core.access.settings import Access
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace.sockets import bind, is_loopback, networks

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def _as_origin(url: str) -> str:
    return url.lower().rstrip("/").removesuffix(":443")


@dataclass(frozen=True)
class Address:
    access: Access
    port: int
    folder: Path  # what relative certificate paths start from

    def __post_init__(self) -> None:
        access, beyond = self.access, not is_loopback(self.access.listen)
        if beyond and not (self.tls or self.proxies):
            raise HospFlowError(
                f"Listening on {access.listen} would send patient data over the network unencrypted. "
                "In settings.toml under [access], set tls_certificate and tls_key, or declare the proxy "
                "that ends TLS."
            )
        if beyond or access.proxy or access.url:
            url = urlsplit(access.url)
            if url.scheme != "https" or not url.hostname or url.path.strip("/") or url.query:
                raise HospFlowError(
                    "[access] url must be the address that people type, with https and no path, "
                    "such as https://flow.example.org."
                )

    @cached_property
    def tls(self) -> tuple[Path, Path] | None:
        """The certificate and its key, if this server ends TLS itself."""
        certificate, key = self.access.tls_certificate, self.access.tls_key
        if not (certificate or key):
            return None
        files = self.folder / (certificate or ""), self.folder / (key or "")
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*files, password="")
        except OSError as error:
            raise HospFlowError(
                "[access] tls_certificate and tls_key must name a PEM certificate and its unencrypted key "
                f"({error.strerror})."
            ) from None
        return files

    @cached_property
    def proxies(self) -> list[IPv4Network | IPv6Network]:
        return networks(self.access.proxy, "[access] proxy")

    @cached_property
    def url(self) -> str:
        """With no closing slash, as a browser writes it in `Origin`."""
        if self.access.url:
            return _as_origin(self.access.url)
        host = f"[{self.access.listen}]" if ":" in self.access.listen else self.access.listen
        return f"{'https' if self.tls else 'http'}://{host}:{self.port}"

    @cached_property
    def cds_origins(self) -> list[str]:
        """As a browser writes them in `Origin`."""
        given = self.access.cds_origins
        listed = given.replace(",", " ").split() if isinstance(given, str) else given
        origins = [_as_origin(one) for one in listed]
        for origin in origins:
            found = re.fullmatch(r"(https?)://([a-z0-9.-]+)(:\d+)?", origin)
            if not found or not (found[1] == "https" or is_loopback(found[2])):
                raise HospFlowError(
                    f"[access] cds_origins: {origin} must have https, and no path or wildcard, "
                    "such as https://record.example.org."
                )
        return origins

    @property
    def secure(self) -> bool:
        return self.url.startswith("https:")

    @cached_property
    def hosts(self) -> list[str]:
        """The names that this server answers to. Any other may be a rebound name of another site."""
        return [urlsplit(self.url).hostname or "", *LOOPBACK_NAMES]

    def admits(self, peer: str) -> bool:
        """Behind a proxy, the server speaks only to it and to this machine."""
        return not self.proxies or is_loopback(peer) or any(ip_address(peer) in one for one in self.proxies)

    def bind(self) -> socket.socket:
        return bind(self.access.listen, self.port)
