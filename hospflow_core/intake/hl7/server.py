"""MLLP: messages over TCP, each between a start byte and an end byte."""

from __future__ import annotations

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from hl7.mllp.streams import CARRIAGE_RETURN, END_BLOCK, START_BLOCK

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.hl7.receiving import KEPT_OF_REFUSED, Receiver
from hospflow_core.intake.hl7.text import PADDING, RejectedError
from hospflow_core.intake.settings import MB
from hospflow_core.workspace.feed import Feed
from hospflow_core.workspace.sockets import is_loopback, networks

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 64


class Server:
    def __init__(self, settings: Feed, folder: Path) -> None:
        """`folder` is what relative certificate paths start from."""
        self.settings, self.tls = settings, _tls(settings, folder)
        self.senders = networks(settings.senders, "[feed] senders")
        is_limited = self.senders and all(network.prefixlen for network in self.senders)
        if not (is_loopback(settings.listen) or self.tls or is_limited):
            raise HospFlowError(
                f"Listening on {settings.listen} would take messages from anyone, unencrypted. In settings.toml "
                "under [feed], set tls_certificate and tls_key, or list the addresses of the senders."
            )
        self._connections: set[asyncio.StreamWriter] = set()

    async def serve(self, bound: socket.socket, receiver: Receiver) -> None:
        """Until it is cancelled."""

        async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with suppress(OSError, asyncio.CancelledError):  # a sender may go at any moment
                if self._admits(writer.get_extra_info("peername")[0]):
                    self._connections.add(writer)
                    await self._converse(reader, writer, receiver)
            self._connections.discard(writer)
            writer.close()

        limit = int(self.settings.max_message_mb * MB)
        server = await asyncio.start_server(connected, sock=bound, ssl=self.tls, limit=limit)
        try:
            await asyncio.Future()
        finally:
            server.close()

    def _admits(self, peer: str) -> bool:
        if self.senders and not any(ip_address(peer) in network for network in self.senders):
            log.warning("Turned away %s, which is not among the senders under [feed]", peer)
            return False
        if len(self._connections) >= MOST_CONNECTIONS:
            log.warning("Turned away %s, as %d connections are open", peer, MOST_CONNECTIONS)
            return False
        return True

    async def _converse(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, receiver: Receiver
    ) -> None:
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        async for raw, is_whole in _frames(reader):
            too_long = f"it is over the limit of {self.settings.max_message_mb:g} MB"
            reply = await asyncio.to_thread(receiver.take, raw, None if is_whole else RejectedError(too_long))
            writer.write(START_BLOCK + reply + END_BLOCK + CARRIAGE_RETURN)
            await writer.drain()


async def _frames(reader: asyncio.StreamReader) -> AsyncIterator[tuple[bytes, bool]]:
    """Each message, and whether it is whole. Of one past the limit, only its head is kept.

    The library's reader drops that head, which the reply needs, and takes the tail for another message.
    """
    head = b""
    while True:
        try:
            block = await reader.readuntil(END_BLOCK)
        except asyncio.IncompleteReadError as ended:
            if b"MSH" in head + ended.partial:
                log.warning("A connection closed within a message. Is its sender set to MLLP?")
            return
        except asyncio.LimitOverrunError as overrun:
            skipped = await reader.readexactly(overrun.consumed)
            head = head or skipped[:KEPT_OF_REFUSED]
            continue
        if (head or block).startswith(b"POST "):  # any web page can have a browser on this machine send one
            return
        # A sender that gives up on a message starts again. Word also writes the start byte, as a line break.
        _, restart, last = (head or block).rpartition(START_BLOCK + b"MSH")
        yield (restart + last).strip(PADDING), not head
        head = b""


def _tls(settings: Feed, folder: Path) -> ssl.SSLContext | None:
    if not (settings.tls_certificate or settings.tls_key or settings.tls_sender_authority):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(folder / settings.tls_certificate, folder / settings.tls_key, password="")
        if settings.tls_sender_authority:
            context.load_verify_locations(folder / settings.tls_sender_authority)
            context.verify_mode = ssl.CERT_REQUIRED
    except OSError as error:
        raise HospFlowError(
            "[feed] tls_certificate, tls_key and any tls_sender_authority must name PEM files, with the key "
            f"unencrypted ({error.strerror})."
        ) from None
    return context
