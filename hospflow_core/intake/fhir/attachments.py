"""The text of a note that came as an attachment."""

import base64
from email.message import Message
from typing import Any

from hospflow_core.intake.delimited import ENCODINGS

HTML = ("text/html", "application/xhtml+xml")
RTF = ("text/rtf", "application/rtf", "text/richtext")
PLAIN = ("text/plain", "text/markdown")


def text_of(attachment: dict[str, Any]) -> str | None:
    """None where it holds no data, damaged data, or a form such as PDF."""
    header = Message()
    header["content-type"] = attachment.get("contentType") or PLAIN[0]
    form = header.get_content_type()
    if not attachment.get("data") or form not in (*PLAIN, *HTML, *RTF):
        return None
    try:
        text = _decoded(base64.b64decode(attachment["data"] + "=="), header.get_content_charset())
        if form in RTF or text.startswith(r"{\rtf"):
            from striprtf.striprtf import rtf_to_text

            text = rtf_to_text(text, errors="replace")
        elif form in HTML:
            from html_text import extract_text

            text = extract_text(text)
        # RTF writes a character past U+FFFF as two halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    except (ValueError, LookupError, OverflowError):
        return None
    return text.replace("\0", "").strip("\ufeff \r\n") or None


def _decoded(data: bytes, charset: str | None) -> str:
    if charset or data.isascii():
        return data.decode(charset or "ascii", errors="replace")
    from charset_normalizer import from_bytes

    return str(from_bytes(data, cp_isolation=ENCODINGS, threshold=1).best() or "")
