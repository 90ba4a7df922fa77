"""One spelling for headers, file names and coded values, however they were typed."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`Stay ID ` and `stay-id` are both `stay_id`."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.sub(r"[\W_]+", "_", letters.lower()).strip("_")


def squeezed(name: str) -> str:
    """What is left to compare once word breaks are gone too: `StayID` is `stay_id`."""
    return plain(name).replace("_", "")


def stem(path: Path | str) -> str:
    """A file's name without its endings: `Stays 2024.csv.gz` is `stays_2024`."""
    return plain(re.sub(r"(\.[a-z]{2,7})?(\.gz)?$", "", Path(path).name.lower(), count=1))


def kind_of(name: str) -> str:
    """A pattern for a file's name on any day: `ADT 2024-05-01.csv` gives `adt*`."""
    return re.sub(r"[\d_]*\d[\d_]*", "*", stem(name)).rstrip("*") + "*"
