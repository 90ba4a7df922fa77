"""Case mix as the Month page reads it."""

import numpy as np
import pandas as pd

LONGER, SHORTER, AS_EXPECTED, FEW_PEERS = "Longer", "Shorter", "As expected", "Few peers"
FEWEST_MATCHED = 0.5


def with_verdicts(observed: pd.DataFrame) -> pd.DataFrame:
    """The groups with the most extra bed-days first. One that has no like-for-like peers gets no verdict."""
    unmatched = observed["matched"] < FEWEST_MATCHED
    verdict = np.select(
        [unmatched, observed["low"] > 1, observed["high"] < 1], [FEW_PEERS, LONGER, SHORTER], AS_EXPECTED
    )
    rows = observed.assign(verdict=verdict, unmatched=unmatched)
    return rows.sort_values(["unmatched", "extra_bed_days"], ascending=[True, False]).drop(
        columns="unmatched"
    )
