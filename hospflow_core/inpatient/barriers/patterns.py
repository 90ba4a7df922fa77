"""The catalogue's patterns, run by RE2, whose time grows only with the length of the text."""

from functools import lru_cache

import re2

Span = tuple[int, int]

_EDGE = r"[^\wµÀ-ÖØ-öø-ɏͰ-ԯ]"  # RE2's own \b knows no accents
_OPTIONS = re2.Options()
_OPTIONS.case_sensitive, _OPTIONS.never_capture, _OPTIONS.log_errors = False, True, False


class PatternError(ValueError):
    pass


class Pattern:
    """Whole words, in any case."""

    def __init__(self, words: str) -> None:
        try:
            re2.compile(words, _OPTIONS)  # alone, so that a stray bracket cannot pair with one of ours
            self._compiled = re2.compile(rf"(?:^|{_EDGE})(?P<words>{words})(?:$|{_EDGE})", _OPTIONS)
        except re2.error as error:
            raise PatternError(error.args[0].decode(errors="replace")[:80]) from None

    def find(self, text: str) -> Span | None:
        match = self._compiled.search(text)
        return match.span(1) if match else None


pattern = lru_cache(maxsize=4000)(Pattern)
