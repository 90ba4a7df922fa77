"""Case mix as the Beds page reads it."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.case_mix.published import EVERYWHERE, INPUTS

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


def leads(choices: pd.DataFrame, lead: str) -> dict[str, str]:
    """The lead's groups, the commonest first, with their labels. A bare DRG gets its commonest diagnosis."""
    named = choices[choices["input"] == "diagnosis_group"].dropna().groupby("group")["value"].first()
    return {
        group: f"{group} {named[group]}" if group.isdigit() and named.get(group, group) != group else group
        for group in choices.loc[choices["input"] == lead, "value"].dropna()
    }


def offered(choices: pd.DataFrame, lead: str, group: str | None) -> dict[str, list[str | None]]:
    """For each other input, the values seen in this group of the lead, the commonest first."""
    own = choices[choices["group"] == (group or EVERYWHERE)]
    values = own["value"].astype(object).where(own["value"].notna(), None).groupby(own["input"]).agg(list)
    return {name: values[name] for name in INPUTS if name != lead and any(values.get(name, []))}
