"""A statement as words and marks, each tied to its characters in the original text."""

import re
import unicodedata
from functools import lru_cache

STOP, NUMBER = ".", "#"
MARKS = frozenset(".,:()")
SHORT_FORMS = ("[DdM]r", "Mrs", "Ms", "Mx", "Prof", "St", "vs", "approx", "appt")  # their dot ends nothing

_UPPER = "A-ZÀ-ÖØ-Þ"
_LOWER = f"(?:[^\\W\\d_{_UPPER}]|[\u0300-\u036f])"
TOKEN = re.compile(
    rf"""[a-z]{{3,}}+(?![^\s,:;A-Z])                     # most words, tried first for speed
       | (?:[A-Za-z]\.){{2,}} | (?:{"|".join(SHORT_FORMS)})\.
       | (?:[A-Za-z]|[Pp]t)\.(?=[ ][a-z])                # C. difficile
       | [A-Za-z]/[A-Za-z]\b | [Ww]/                     # h/o, r/o, w/o, w/
       | [{_UPPER}]*+{_LOWER}++(?:['’][a-z]++)?           # capitals start a new word
       | (?:[{_UPPER}][\u0300-\u036f]?)++(?:['’][A-Za-z]++)?
       | \d++(?:[.,:/-]\d++)*+(?:st|nd|rd|th)?
       | [.,:;?!()&] | [-+](?:ve|VE)\b""",
    re.VERBOSE,
)
# A statement's question has its answer next.
_SIGNS = {"-": "negative", "+": "positive", "&": "and", "?": ":"}


@lru_cache(maxsize=200_000)
def plain(token: str) -> str:
    """A token without case, accents or dots. Whatever ends a clause is `STOP`; a number or date is `NUMBER`."""
    if token[0] in ".;!":
        return STOP
    if token[0].isdigit():
        return NUMBER
    if token[0] in _SIGNS:
        return _SIGNS[token[0]]
    if token in ("w/", "W/"):
        return "with"
    letters = unicodedata.normalize("NFKD", token.casefold().replace("’", "'").replace(".", ""))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def words_in(text: str) -> list[str]:
    return list(map(plain, TOKEN.findall(text)))
