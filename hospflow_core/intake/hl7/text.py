"""A message's bytes as text, and its escape sequences."""

from __future__ import annotations

import re
from functools import cache

from charset_normalizer import from_bytes

from hospflow_core.errors import HospFlowError

CHARACTER_SETS = {  # MSH-18
    "UNICODE": "utf-8",
    "UNICODE UTF-8": "utf-8",
    "UTF-8": "utf-8",
    "8859/1": "cp1252",  # its superset, which is what such senders really write
    **{f"8859/{part}": f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 9, 15)},
    "WINDOWS-1252": "cp1252",
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc-kr",
    "BIG-5": "big5",
    "ISO IR87": "iso2022-jp",
}
PADDING = b"\xef\xbb\xbf\x0b\x1c\x00\r\n\t "  # a byte order mark, MLLP's frame, and blank lines


class RefusedError(HospFlowError):
    """A message that cannot be taken. Its reason names fields, and never quotes them."""

    code = "AE"


class RejectedError(RefusedError):
    """One that is no message at all, or of a kind, version or size that is not read."""

    code = "AR"


def header_fields(raw: bytes) -> list[str]:
    """The fields of MSH, by their numbers, whatever state the rest is in. Each byte is one character."""
    found = re.match(r"MSH([^\w\s])[^\r\n]*", raw[:4096].lstrip(PADDING).decode("latin-1"))
    fields = ["MSH", found[1], *found[0].split(found[1])[1:]] if found else []
    return fields + [""] * (19 - len(fields))


def decoded(raw: bytes, usual: str) -> tuple[str, str]:
    """The text, and its encoding. `usual` is that of a message which names none."""
    named = header_fields(raw)[18].rpartition("~")[2].strip().upper()
    encoding = CHARACTER_SETS.get(named, usual)
    if not encoding:
        best = (
            None if raw.isascii() else from_bytes(raw, cp_isolation=["utf_8", "cp1252"], threshold=9).best()
        )
        encoding = best.encoding if best else "utf-8"
    try:
        return raw.lstrip(PADDING).decode(encoding), encoding
    except UnicodeDecodeError:
        raise RefusedError(
            f"it is not written in {encoding}. Name its character set in MSH-18, or as encoding in the profile"
        ) from None


def unescaped(text: str, delimiters: str, encoding: str) -> str:
    """`delimiters` are those for F, S, R, E and T.

    The library's own writes what it cannot read to the log, and drops whatever follows a lone backslash.
    """
    if delimiters[3] not in text:
        return text

    def meaning(found: re.Match[str]) -> str:
        if found["delimiter"]:
            return delimiters["FSRET".index(found["delimiter"])]
        if found["hex"]:
            data = bytes.fromhex(found["hex"])
            return data.decode(encoding if len(data) > 1 else "cp1252", "replace").replace("\0", "")
        return {"br": "\n", "sp": "\n", "ce": "\n", "sk": " "}.get(found["layout"], "")

    return re.sub(r"\r\n?", "\n", _sequences(delimiters[3]).sub(meaning, text))


@cache
def _sequences(escape: str) -> re.Pattern[str]:
    inside = (
        r"(?P<delimiter>[FSRET])|X(?P<hex>(?:[0-9A-Fa-f]{2})+)|[HN]|[CM][0-9A-Fa-f]{4,6}"
        r"|\.(?P<layout>br|sp|ce|sk|fi|nf|in|ti) ?[+-]?\d*"
    )
    return re.compile(f"{re.escape(escape)}(?:{inside}){re.escape(escape)}")
