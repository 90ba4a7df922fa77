"""Which measure a chart row holds, and its value in that measure's first unit."""

from functools import lru_cache

import numpy as np

from hospflow_core.inpatient.barriers.catalogue import Catalogue, Measure


@lru_cache(maxsize=200_000)
def measure_of(catalogue: Catalogue, kind: str, name: str, unit: str) -> str | None:
    for key, measure in catalogue.measures.items():
        named = kind in measure.kinds and catalogue.find(measure.words, name)
        if named and not catalogue.find(measure.unless, f"{name} {unit}".strip()):
            return key
    return None


def in_first_unit(catalogue: Catalogue, measure: Measure, unit: str, numbers: np.ndarray) -> np.ndarray:
    """NaN where the unit is not given and the number fits none."""
    if not measure.units:
        return numbers
    for one in measure.units:
        if catalogue.find(one.words, unit):
            return (numbers - one.zero) / one.per
    converted = np.full(len(numbers), np.nan)
    for one in reversed(measure.units):
        if one.usual:
            fits = (one.usual[0] <= numbers) & (numbers <= one.usual[1])
            converted[fits] = (numbers[fits] - one.zero) / one.per
    return converted
